// A CPU's product with the sliced form. It is written in vectors: left to itself, g++ computes the
// columns in them too, and spills the sums.

#include <cstring>

#include "linalg/number_types.hpp"
#include "linalg/sparse/host_vectors.hpp"
#include "linalg/sparse/sliced_layout.hpp"
#include "runtime/instruction_set.hpp"

namespace ferrule::detail {
namespace {

// The input from a slice's lowest column on.
template <class T>
FERRULE_FORCE_INLINE auto from_column(const Elements<T>& x, Column lowest) {
  return [first = x.x.data() + lowest](Index distance) -> const T& { return first[distance]; };
}

template <class T>
FERRULE_FORCE_INLINE auto from_column(const WithGhosts<T>& x, Column lowest) {
  return [&x, lowest](Index distance) { return x(lowest + distance); };
}

// The sums of a slice's pieces, by place. It takes one entry of each at a step, and so goes through
// memory in order. Padding holds zero, and adding 0·x changes no bit of a sum that began at +0,
// unless it makes it NaN.
template <int VectorBytes, bool IsWide, class T, class X>
class SliceSums {
  static constexpr int lanes = VectorBytes / sizeof(Real<T>);
  static constexpr int per_vector = VectorBytes / sizeof(T);
  using Vector = VectorOf<Real<T>, lanes>;

 public:
  FERRULE_FORCE_INLINE SliceSums(const SlicedRows<T>& rows, Index start, const X& x)
      : values_(rows.values.data() + start),
        low_(rows.low_halves.data() + start),
        high_(rows.high_halves.data() + (IsWide ? start : 0)),
        x_(x) {}

  // It drops the shorter pieces eight at a time. Each step fetches the one so many slots ahead.
  FERRULE_FORCE_INLINE void add_all(const std::uint8_t* lengths, Index ahead) {
    add_steps<32>(lengths[24], ahead);
    add_steps<24>(lengths[16], ahead);
    add_steps<16>(lengths[8], ahead);
    if constexpr (per_vector < 8) add_steps<8>(lengths[per_vector], ahead);
    add_steps<per_vector>(lengths[0], ahead);
  }

  FERRULE_FORCE_INLINE void store(T* totals, Vector& sum_of_all) const {
#pragma GCC unroll 32
    for (int k = 0; k < slice_size / per_vector; ++k) {
      const Vector sum = sums_[k];
      std::memcpy(static_cast<void*>(totals + k * per_vector), &sum, sizeof sum);
      sum_of_all += sum;
    }
  }

 private:
  template <int Places>
  FERRULE_FORCE_INLINE void add_steps(Index length, Index ahead) {
    for (; at_ < length * slice_size; at_ += slice_size) {
      __builtin_prefetch(low_ + at_ + ahead);
      if (IsWide) __builtin_prefetch(high_ + at_ + ahead);
#pragma GCC unroll 4
      for (int first = 0; first < Places; first += 8) add_group<smaller(Places, 8)>(first, ahead);
    }
  }

  template <int Places>
  FERRULE_FORCE_INLINE void add_group(int first, Index ahead) {
    const Index at = at_ + first;
    EightHalves joined[2] = {};
    if constexpr (IsWide) join_halves(low_ + at, high_ + at, joined);
#pragma GCC unroll 8
    for (int place = 0; place < Places; place += per_vector) {
      if ((first + place) * sizeof(T) % 64 == 0) __builtin_prefetch(values_ + at + ahead + place);
      const auto factor = FERRULE_INLINED_LAMBDA(int k) {
        return x_(IsWide ? from_pair<std::uint64_t, std::uint32_t>(joined, place + k)
                         : from_pair<std::uint32_t, std::uint16_t>(low_ + at, place + k));
      };
      Vector terms;
      std::memcpy(&terms, values_ + at + place, sizeof terms);
      if constexpr (is_complex<T>) {
        multiply_complex(terms, factor, std::make_integer_sequence<int, lanes>());
      } else {
        multiply_real(terms, factor, std::make_integer_sequence<int, lanes>());
      }
      sums_[(first + place) / per_vector] += terms;
    }
  }

  Vector sums_[slice_size / per_vector] = {};
  const T* values_;
  const std::uint16_t* low_;
  const std::uint16_t* high_;
  X x_;
  Index at_ = 0;
};

// Returns whether some of the rows must be summed again, one by one.
template <int VectorBytes, class T, class Input>
FERRULE_FORCE_INLINE bool sum_slices(const SlicedRows<T>& rows, Index first, Index count,
                                     const Input& x, T* totals) {
  bool has_segments = false;
  VectorOf<Real<T>, VectorBytes / sizeof(Real<T>)> sum_of_all = {};
  for (Index top = first - first % slice_size; top < first + count; top += slice_size) {
    const Slice slice = rows.slices.data()[top / slice_size];
    has_segments |= slice.has_rows_in_segments;
    const std::uint8_t* lengths = rows.lengths_by_place.data() + top;
    const auto input = from_column(x, lengths[0] > 0 ? slice.lowest_column : 0);
    // The next slice is likely to have the same shape, and so its padding in the same places.
    const Index slots = Index{lengths[0]} * slice_size;
    const Index ahead =
        smaller(larger<Index>(slots, 256), rows.values.size() - slice.start - slots);
    T sums[slice_size];
    const auto sum = FERRULE_INLINED_LAMBDA(auto&& pieces) {
      pieces.add_all(lengths, ahead);
      pieces.store(sums, sum_of_all);
    };
    if (slice.is_wide) {
      sum(SliceSums<VectorBytes, true, T, decltype(input)>(rows, slice.start, input));
    } else {
      sum(SliceSums<VectorBytes, false, T, decltype(input)>(rows, slice.start, input));
    }
    const PieceShape* shape = rows.shapes.data();
    const Index end = smaller(top + slice_size, first + count);
#pragma GCC unroll 4
    for (Index row = larger(top, first); row < end; ++row)
      totals[row - first] = sums[shape[row].place];
  }
  // It also says so where infinities cancel.
  T parts[VectorBytes / sizeof(T)];
  std::memcpy(static_cast<void*>(parts), &sum_of_all, sizeof parts);
  return has_segments || has_nan(parts, std::ssize(parts));
}

template <class T>
FERRULE_FOR_AVX2 bool sum_slices_with_avx2(const SlicedRows<T>& rows, Index first, Index count,
                                           const Elements<T>& x, T* totals) {
  return sum_slices<widest_vector>(rows, first, count, x, totals);
}

template <class T, class Input>
bool sum_slices_in_best_vectors(const SlicedRows<T>& rows, Index first, Index count, const Input& x,
                                T* totals) {
  // With ghosts each load has a branch, and wide vectors would only make more code.
  if constexpr (std::is_same_v<Input, Elements<T>>) {
    static const bool has_avx2 = best_variant() != Variant::baseline;
    if (has_avx2) return sum_slices_with_avx2(rows, first, count, x, totals);
  }
  return sum_slices<16>(rows, first, count, x, totals);
}

}  // namespace

template <class T>
template <class Input>
void SlicedRows<T>::times_run(Index first, Index count, const Input& x, T* totals) const {
  if (!sum_slices_in_best_vectors(*this, first, count, x, totals)) return;
  for (Index k = 0; k < count; ++k) {
    if (is_nan(totals[k]) || shapes[first + k].length == PieceShape::in_segments)
      totals[k] = times<1>(first + k, x);
  }
}

#define INSTANTIATE(T)                                                                \
  template void SlicedRows<T>::times_run(Index, Index, const Elements<T>&, T*) const; \
  template void SlicedRows<T>::times_run(Index, Index, const WithGhosts<T>&, T*) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
