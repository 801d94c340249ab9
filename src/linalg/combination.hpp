#pragma once

// A small map's product with x + factor·y, for a kernel that has more to do.

#include "linalg/sparse/local_matrix.hpp"

namespace ferrule::detail {

template <class T>
struct CombinedElements {
  Elements<T> x;
  Real<T> factor;
  Elements<T> y;

  FERRULE_INLINE T operator()(Index i) const { return x(i) + factor * y(i); }
};

// A square matrix's rows, of which a thread keeps the start of one in its registers for many
// products. That takes the matrix out of their chain of dependent loads.
template <class Rows, class T = typename Rows::Value>
class HeldRow {
 public:
  using Value = T;
  static constexpr int small_matrix_depth = 8;
  static constexpr int small_matrix_resident_blocks = Rows::small_matrix_resident_blocks;

  // The row may be `no_index`.
  FERRULE_INLINE HeldRow(const Rows& rows, Index row)
      : rows_(rows), length_(row != no_index ? rows.length(row) : 0) {
    FERRULE_UNROLL
    for (int k = 0; k < capacity; ++k) {
      entries_[k] =
          k < length_ ? rows.entry(row, k) : RowEntry<T>{T{0}, static_cast<std::uint32_t>(row)};
    }
  }

  // Padding holds zero, which changes no bit of a sum that began at +0, unless it makes it NaN.
  template <int Depth, class Input>
  FERRULE_INLINE T times(Index row, const Input& x) const {
    T total{0};
    FERRULE_UNROLL
    for (int first = 0; first < capacity; first += batch) {
      if (first >= length_) break;
      T factors[batch];
      FERRULE_UNROLL
      for (int k = 0; k < batch; ++k) factors[k] = x(entries_[first + k].column);
      FERRULE_UNROLL
      for (int k = 0; k < batch; ++k) total += entries_[first + k].value * factors[k];
    }
    const bool is_begun = length_ > 0 && !is_nan(total);
    if (is_begun && length_ <= capacity) return total;
    return rows_.template times<Depth>(row, x, is_begun ? capacity : 0, is_begun ? total : T{0});
  }

 private:
  static constexpr int capacity = Rows::most_held_entries;
  static constexpr int batch = capacity % 16 == 0 ? 16 : 8;

  const Rows& rows_;
  int length_;
  RowEntry<T> entries_[capacity];
};

// Stores element i of A·v, and returns its term of vᴴAv.
template <class Rows, class T = typename Rows::Value>
struct MultiplyCombination {
  using IsScalarCode = void;
  static constexpr int resident_blocks = Rows::small_matrix_resident_blocks;

  FERRULE_INLINE T operator()(Index i, const Rows& rows, const Real<T>& factor, Span<const T> x,
                              Span<const T> y, Span<T> product) const {
    const CombinedElements<T> input{{x}, factor, {y}};
    const T weight = conj(input(i));
    return weight * (product[i] = rows.template times<Rows::small_matrix_depth>(i, input));
  }
};

// Calls use(rows, holds), with the kernel argument that `MultiplyCombination` takes, and whether
// `HeldRow` suits it as a `std::bool_constant`. That leaves few registers for the rest of a row.
template <class T, class Use>
void with_rows_of(Context& ctx, SmallMap<T>& map, const Use& use) {
  auto& matrix = static_cast<LocalMatrix<T>&>(map);
  matrix.with_rows(ctx, no_input<T>(),
                   [&]<class Rows, class... Members>(const Bundle<Rows, Members...>& rows) {
                     if constexpr (std::is_same_v<Rows, SlicedRows<T>>) {
                       if (matrix.longest_sliced_row() >
                           Rows::most_held_entries + HeldRow<Rows>::small_matrix_depth)
                         return use(rows, std::false_type{});
                     }
                     use(rows, std::true_type{});
                   });
}

}  // namespace ferrule::detail
