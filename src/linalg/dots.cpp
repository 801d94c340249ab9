#include "linalg/dots.hpp"

#include <ferrule/parallel/reduce.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"

namespace ferrule {
namespace {

using detail::VectorSlice;

constexpr int group_capacity = 8;

template <class T>
struct GroupView {
  using Parameter = GroupView;
  const T* vectors[group_capacity];
  int count;

  FERRULE_INLINE GroupView open(bool /*checked*/) const { return *this; }
};

// A kernel argument of several vectors, whose number is known only at run time.
template <class T>
struct Group {
  const VectorSlice<T>* slices;
  int count;

  GroupView<T> bind(detail::Launch& launch) const {
    GroupView<T> view{{}, count};
    for (int k = 0; k < count; ++k) {
      view.vectors[k] = read(*slices[k].array).bind(launch).data + slices[k].first;
    }
    return view;
  }
};

// The dots of one or two vectors with each of a group.
template <class T, int Sides>
struct Sums {
  T of[Sides * group_capacity];

  FERRULE_INLINE friend Sums operator+(Sums a, const Sums& b) {
    FERRULE_UNROLL
    for (int k = 0; k < Sides * group_capacity; ++k) a.of[k] += b.of[k];
    return a;
  }
};

template <class T, int Sides>
struct DotTerms {
  static constexpr int resident_blocks = sizeof(T) * Sides <= 16 ? 2 : 0;
  static constexpr int items_per_thread = sizeof(T) * Sides <= 8    ? 4
                                          : sizeof(T) * Sides <= 16 ? 2
                                                                    : 1;

  FERRULE_INLINE Sums<T, Sides> operator()(Index i, const GroupView<T>& xs,
                                           const GroupView<T>& ys) const {
    Sums<T, Sides> terms;
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k) {
      const T y = conj(k < ys.count ? ys.vectors[k][i] : T{0});
      FERRULE_UNROLL
      for (int side = 0; side < Sides; ++side)
        terms.of[side * group_capacity + k] = y * xs.vectors[side][i];
    }
    return terms;
  }
};

template <class T, int Sides>
struct StoreSums {
  Index first;
  Index count;

  FERRULE_INLINE void operator()(const Sums<T, Sides>& sums, Span<T> results,
                                 Span<T> second_results) const {
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k) {
      if (k >= count) break;
      results[first + k] = sums.of[k];
      if constexpr (Sides == 2) second_results[first + k] = sums.of[group_capacity + k];
    }
  }
};

template <Number T, int Sides>
void dots_by_groups(Context& ctx, Index size, const VectorSlice<T> (&xs)[Sides],
                    const std::vector<VectorSlice<T>>& ys, Array<T>& results,
                    const Access<T>& second_results) {
  for (Index first = 0; first < std::ssize(ys); first += group_capacity) {
    const Index count = detail::smaller<Index>(group_capacity, std::ssize(ys) - first);
    const Range range = Range(size, "dots")
                            .flops(2 * count * Sides * size)
                            .bytes((count + Sides) * size * sizeof(T));
    sum(ctx, range, finish(StoreSums<T, Sides>{first, count}, update(results), second_results),
        Group<T>{xs, Sides}, Group<T>{&ys[first], static_cast<int>(count)}, DotTerms<T, Sides>{});
  }
}

}  // namespace

template <Number T>
void detail::dots_and_overlaps(Context& ctx, const Vector<T>& x,
                               const std::vector<VectorSlice<T>>& ys, Array<T>& with_x,
                               Array<T>& with_last) {
  const VectorSlice<T> xs[] = {{&x, 0}, ys.back()};
  dots_by_groups(ctx, x.size(), xs, ys, with_x, update(with_last));
}

template <Number T>
void dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys,
          Array<T>& results) {
  detail::require_size("dots", std::ssize(ys), results.size());
  std::vector<VectorSlice<T>> slices;
  for (const Vector<T>* y : ys) {
    if (y == nullptr) throw UsageError("dots: a vector is null");
    detail::require_size("dots", x.size(), y->size());
    slices.push_back({y, 0});
  }
  const VectorSlice<T> xs[] = {{&x, 0}};
  dots_by_groups(ctx, x.size(), xs, slices, results, detail::no_output<T>());
}

template <Number T>
std::vector<T> dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys) {
  Array<T> results(std::ssize(ys));
  dots(ctx, x, ys, results);
  return results.to_host();
}

#define INSTANTIATE(T)                                                                            \
  template void detail::dots_and_overlaps(                                                        \
      Context&, const Vector<T>&, const std::vector<VectorSlice<T>>&, Array<T>&, Array<T>&);      \
  template std::vector<T> dots(Context&, const Vector<T>&, const std::vector<const Vector<T>*>&); \
  template void dots(Context&, const Vector<T>&, const std::vector<const Vector<T>*>&, Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
