#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct SignOfPivot {
  using IsScalarCode = void;
  FERRULE_INLINE Inertia operator()(Index k, Span<const Pivot<T>> pivots) const {
    return {pivots[k].sign > 0, pivots[k].sign < 0, pivots[k].sign == 0};
  }
};

// Gives the place of the row that became an unstable pivot's, and otherwise none.
template <class T>
struct CheckColumn {
  using IsScalarCode = void;
  static constexpr Real<T> most_multiplier = 100;

  FERRULE_INLINE void operator()(Index place, Span<const Vertex> front_of, Span<const Front> fronts,
                                 Span<const T> factors, Span<const Pivot<T>> pivots,
                                 Span<Vertex> sources) const {
    const Front& front = fronts[front_of[place]];
    const Index j = place - front.first_pivot;
    const Interval panel = front.panel(j - j % panel_width);
    bool is_stable = true;
    for (Index i = panel.end; i < front.size; ++i)
      is_stable &= abs_squared(factors[front.lower + i + j * front.size]) <=
                   most_multiplier * most_multiplier;
    sources[place] =
        is_stable ? no_vertex
                  : static_cast<Vertex>(front.first_pivot + panel.begin + pivots[place].source);
  }
};

}  // namespace

template <class T>
Inertia count_signs(Context& ctx, const Factors<T>& factors) {
  return sum(ctx, {factors.pivots.size(), "direct: inertia"}, read(factors.pivots),
             SignOfPivot<T>{});
}

template <class T>
std::vector<Vertex> find_unstable_pivots(Context& ctx, const Factors<T>& factors) {
  const Structure& structure = *factors.structure;
  Array<Vertex> sources(structure.size());
  for_each(ctx, {structure.size(), "direct: growth"}, read(structure.front_of),
           read(structure.fronts), read(factors.entries), read(factors.pivots), write(sources),
           CheckColumn<T>{});
  std::vector<Vertex> places = sources.to_host();
  std::erase(places, no_vertex);
  return places;
}

#define INSTANTIATE(T)                                       \
  template Inertia count_signs(Context&, const Factors<T>&); \
  template std::vector<Vertex> find_unstable_pivots(Context&, const Factors<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
