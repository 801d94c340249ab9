#include <ferrule/linalg/vector.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule {
namespace {

constexpr int group_capacity = 8;

template <class T>
using Sums = detail::Several<T, group_capacity>;

template <class T>
struct GroupView {
  using Parameter = GroupView;
  const T* vectors[group_capacity];
  int count;

  FERRULE_INLINE GroupView open(detail::Opening /*opening*/) const { return *this; }
};

// A kernel argument of several vectors, whose number is known only at run time.
template <class T>
struct Group {
  const Vector<T>* const* vectors;
  int count;

  GroupView<T> bind(detail::Launch& launch) const {
    GroupView<T> view{{}, count};
    for (int k = 0; k < count; ++k) view.vectors[k] = read(*vectors[k]).bind(launch).data;
    return view;
  }
};

template <class T>
struct DotTerms {
  static constexpr int items_per_thread = sizeof(T) <= 8 ? 2 : 1;

  FERRULE_INLINE Sums<T> operator()(Index i, Span<const T> x, const GroupView<T>& ys) const {
    Sums<T> terms;
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k)
      terms.of[k] = conj(k < ys.count ? ys.vectors[k][i] : T{0}) * x[i];
    return terms;
  }
};

template <class T>
struct StoreSums {
  using IgnoresItemOutput = void;
  Index first;

  FERRULE_INLINE void operator()(const Sums<T>& sums, Span<T> results) const {
    FERRULE_UNROLL
    for (int k = 0; k < group_capacity; ++k) {
      if (first + k < results.size()) results[first + k] = sums.of[k];
    }
  }
};

}  // namespace

template <class T>
void dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys,
          Array<T>& results) {
  detail::require_size("dots", std::ssize(ys), results.size());
  for (const Vector<T>* y : ys) {
    if (y == nullptr) throw UsageError("dots: a vector is null");
    detail::require_layout("dots", x.layout(), y->layout());
  }
  for (Index first = 0; first < std::ssize(ys); first += group_capacity) {
    const Index count = detail::smaller<Index>(group_capacity, std::ssize(ys) - first);
    const Range range = Range(x.layout(), "dots").flops(2 * count * x.size());
    sum(ctx, range, finish(StoreSums<T>{first}, update(results)), read(x),
        Group<T>{&ys[first], static_cast<int>(count)}, DotTerms<T>{});
  }
}

template <class T>
std::vector<T> dots(Context& ctx, const Vector<T>& x, const std::vector<const Vector<T>*>& ys) {
  Array<T> results(std::ssize(ys));
  dots(ctx, x, ys, results);
  return results.to_host();
}

#define INSTANTIATE(T)                                                                            \
  template std::vector<T> dots(Context&, const Vector<T>&, const std::vector<const Vector<T>*>&); \
  template void dots(Context&, const Vector<T>&, const std::vector<const Vector<T>*>&, Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
