// A CPU's product with the sliced form. It is written in vectors of 16 bytes, which every processor
// has: left to itself, g++ computes the columns in wide ones and spills the sums.

#include <cstring>
#include <ferrule/backend/cpu/loops.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sliced_layout.hpp"
#include "runtime/instruction_set.hpp"

namespace ferrule::detail {
namespace {

using TwoDoubles = double __attribute__((vector_size(16)));
using FourFloats = float __attribute__((vector_size(16)));

template <class T>
using VectorOf = std::conditional_t<sizeof(Real<T>) == 8, TwoDoubles, FourFloats>;

template <class Vector, class T>
FERRULE_FORCE_INLINE Vector load(const T* elements) {
  Vector loaded;
  std::memcpy(&loaded, elements, sizeof loaded);
  return loaded;
}

// Each gives a[k]·x(k) for as many k as fill a vector, with the bits of the type's own product.

template <class X>
FERRULE_FORCE_INLINE TwoDoubles products(const double* a, const X& x) {
  return load<TwoDoubles>(a) * TwoDoubles{x(0), x(1)};
}

template <class X>
FERRULE_FORCE_INLINE FourFloats products(const float* a, const X& x) {
  return load<FourFloats>(a) * FourFloats{x(0), x(1), x(2), x(3)};
}

template <class X>
FERRULE_FORCE_INLINE TwoDoubles products(const Complex<double>* a, const X& x) {
  const Complex<double>& z = x(0);
  const auto parts = load<TwoDoubles>(&z);
  const TwoDoubles straight = a->re * parts;
  const TwoDoubles crossed = a->im * TwoDoubles{parts[1], parts[0]};
  return __builtin_shufflevector(straight - crossed, straight + crossed, 0, 3);
}

template <class X>
FERRULE_FORCE_INLINE FourFloats products(const Complex<float>* a, const X& x) {
  const Complex<float> z[] = {x(0), x(1)};
  const auto parts = load<FourFloats>(z);
  const auto entries = load<FourFloats>(a);
  return FourFloats{entries[0], entries[0], entries[2], entries[2]} * parts +
         FourFloats{entries[1], entries[1], entries[3], entries[3]} *
             (FourFloats{parts[1], parts[0], parts[3], parts[2]} * FourFloats{-1, 1, -1, 1});
}

// The input from a slice's lowest column on.
template <class T>
FERRULE_FORCE_INLINE auto from_column(const Elements<T>& x, Column lowest) {
  return [first = x.x.data() + lowest](Index distance) -> const T& { return first[distance]; };
}

template <class T>
FERRULE_FORCE_INLINE auto from_column(const WithGhosts<T>& x, Column lowest) {
  return [&x, lowest](Index distance) { return x(lowest + distance); };
}

// Sums the pieces of a slice, by place. Padding holds zero, and adding 0·x changes no bit of a sum
// that began at +0, unless it makes it NaN.
template <bool IsWide, bool Fetches, class T, class X>
FERRULE_FORCE_INLINE void sum_slice(const SlicedRows<T>& rows, Index start,
                                    const std::uint8_t* lengths, const X& x, T* totals) {
  constexpr int per_vector = 16 / sizeof(T);
  constexpr int width = is_complex<T> ? 4 : 8;
  const T* values = rows.values.data();
  const std::uint16_t* low = rows.low_halves.data();
  const std::uint16_t* high = rows.high_halves.data();
  // A CPU does not foresee the strides within a slice, so each step fetches a little of the next.
  Index ahead = start + larger<Index>(Index{lengths[0]} * slice_size, 512);
  for (int place = 0; place < slice_size; place += width) {
    VectorOf<T> sums[width / per_vector] = {};
    const auto add = FERRULE_INLINED_LAMBDA(Index at, int k) {
      sums[k / per_vector] += products(values + at + k, [&](int lane) -> decltype(auto) {
        return x(Index{low[at + k + lane]} | (IsWide ? Index{high[at + k + lane]} << 16 : 0));
      });
    };
    // Pieces much longer than the rest go on alone.
    const Index longest = lengths[place];
    const Index others = lengths[place + per_vector];
    const bool goes_on = longest > others + 3;
    Index at = start + place;
    for (const Index end = at + (goes_on ? others : longest) * slice_size; at < end;
         at += slice_size, ahead += width) {
      if (Fetches) {
        fetch_ahead(values + ahead);
        fetch_ahead(low + ahead);
        if (IsWide) fetch_ahead(high + ahead);
      }
#pragma GCC unroll 4
      for (int k = 0; k < width; k += per_vector) add(at, k);
    }
    for (; goes_on && at < start + longest * slice_size; at += slice_size) add(at, 0);
    std::memcpy(static_cast<void*>(totals + place), sums, sizeof sums);
  }
}

// It also says so where infinities cancel.
template <class T>
FERRULE_FORCE_INLINE bool may_have_nan(const T* totals, Index count) {
  constexpr Index per_vector = 16 / sizeof(T);
  VectorOf<T> all[4] = {};
  Index checked = 0;
  for (; checked + 4 * per_vector <= count; checked += 4 * per_vector) {
    for (int k = 0; k < 4; ++k) all[k] += load<VectorOf<T>>(totals + checked + k * per_vector);
  }
  const VectorOf<T> total = all[0] + all[1] + all[2] + all[3];
  T parts[per_vector];
  std::memcpy(static_cast<void*>(parts), &total, sizeof total);
  return has_nan(parts, per_vector) || has_nan(totals + checked, count - checked);
}

// Returns whether some of the rows must be summed again, one by one.
template <class T, class Input>
FERRULE_FORCE_INLINE bool sum_slices(const SlicedRows<T>& rows, Index first, Index count,
                                     const Input& x, T* totals) {
  // A small matrix is in the cache already. The last slices have too little after them.
  constexpr Index most_cached_slots = Index{1} << 18;
  constexpr Index farthest_fetch = Index{2} * segment_size * slice_size;
  const Index end_of_fetches =
      rows.values.size() > most_cached_slots ? rows.values.size() - farthest_fetch : 0;
  bool has_segments = false;
  for (Index top = first - first % slice_size; top < first + count; top += slice_size) {
    const Slice slice = rows.slices.data()[top / slice_size];
    has_segments |= slice.has_rows_in_segments;
    const std::uint8_t* lengths = rows.lengths_by_place.data() + top;
    const auto input = from_column(x, lengths[0] > 0 ? slice.lowest_column : 0);
    const bool fetches = slice.start < end_of_fetches;
    T sums[slice_size];
    if (slice.is_wide && fetches) {
      sum_slice<true, true>(rows, slice.start, lengths, input, sums);
    } else if (slice.is_wide) {
      sum_slice<true, false>(rows, slice.start, lengths, input, sums);
    } else if (fetches) {
      sum_slice<false, true>(rows, slice.start, lengths, input, sums);
    } else {
      sum_slice<false, false>(rows, slice.start, lengths, input, sums);
    }
    const PieceShape* shape = rows.shapes.data();
    const Index end = smaller(top + slice_size, first + count);
#pragma GCC unroll 4
    for (Index row = larger(top, first); row < end; ++row)
      totals[row - first] = sums[shape[row].place];
  }
  return has_segments || may_have_nan(totals, count);
}

template <class T, class Input>
FERRULE_FOR_AVX2 bool sum_slices_with_avx2(const SlicedRows<T>& rows, Index first, Index count,
                                           const Input& x, T* totals) {
  return sum_slices(rows, first, count, x, totals);
}

}  // namespace

template <class T>
template <class Input>
void SlicedRows<T>::times_run(Index first, Index count, const Input& x, T* totals) const {
  static const bool has_avx2 = best_variant() != Variant::baseline;
  if (!(has_avx2 ? sum_slices_with_avx2(*this, first, count, x, totals)
                 : sum_slices(*this, first, count, x, totals)))
    return;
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
