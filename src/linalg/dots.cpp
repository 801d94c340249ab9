#include "linalg/dots.hpp"

#include <ferrule/parallel/reduce.hpp>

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

template <class T>
struct Sums {
  T of[group_capacity];

  FERRULE_INLINE friend Sums operator+(Sums a, const Sums& b) {
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k) a.of[k] += b.of[k];
    return a;
  }
};

template <class T>
struct DotTerms {
  static constexpr int items_per_thread = sizeof(T) <= 8 ? 4 : 1;

  FERRULE_INLINE Sums<T> operator()(Index i, Span<const T> x,
                                    const GroupView<T>& ys) const {
    Sums<T> terms;
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k) {
      terms.of[k] = conj(k < ys.count ? ys.vectors[k][i] : T{0}) * x[i];
    }
    return terms;
  }
};

template <class T>
struct StoreSums {
  Index first;
  Index count;

  FERRULE_INLINE void operator()(const Sums<T>& sums, Span<T> results) const {
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k) {
      if (k < count) results[first + k] = sums.of[k];
    }
  }
};

}  // namespace

template <Number T>
void detail::dots_with_slices(Context& ctx, const Vector<T>& x, const std::vector<VectorSlice<T>>& ys, Array<T>& results) {
  for (Index first = 0; first < std::ssize(ys); first += group_capacity) {
    const Index count = smaller<Index>(group_capacity, std::ssize(ys) - first);
    const Range range = Range(x.size(), "dots").flops(2 * count * x.size()).bytes((count + 1) * x.size() * sizeof(T));
    sum(ctx, range, finish(StoreSums<T>{first, count}, update(results)), read(x), Group<T>{&ys[first], static_cast<int>(count)}, DotTerms<T>{});
  }
}

template <Number T>
void dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys, Array<T>& results) {
  detail::require_size("dots", std::ssize(ys), results.size());
  std::vector<VectorSlice<T>> slices;
  for (const Vector<T>* y : ys) {
    if (y == nullptr) throw UsageError("dots: a vector is null");
    detail::require_size("dots", x.size(), y->size());
    slices.push_back({y, 0});
  }
  detail::dots_with_slices(ctx, x, slices, results);
}

template <Number T>
std::vector<T> dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys) {
  Array<T> results(std::ssize(ys));
  dots(ctx, x, ys, results);
  return results.to_host();
}

#define INSTANTIATE(T)                                                                            \
  template void detail::dots_with_slices(Context&, const Vector<T>&, const std::vector<VectorSlice<T>>&, Array<T>&); \
  template std::vector<T> dots(Context&, const Vector<T>&, const std::vector<const Vector<T>*>&); \
  template void dots(Context&, const Vector<T>&, const std::vector<const Vector<T>*>&, Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
