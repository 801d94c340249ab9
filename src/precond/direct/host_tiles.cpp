#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "precond/direct/front_parts.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct UpdateOnHost {
  using IsScalarCode = void;
  TileUpdate update;

  void operator()(Index task, const FrontsView& all, Span<T> factors, Span<T> workspace) const {
    subtract_product_on_host(update.product_of(all, task, factors, workspace));
  }
};

}  // namespace

template <class T>
void update_tiles_on_host(Context& ctx, const Structure& structure, const Stage& stage,
                          const TileUpdate& tiles, Array<T>& factors, Array<T>& workspace) {
  for_each(ctx, {stage.tasks.size(), "direct: products"}, structure.view(stage), update(factors),
           update(workspace), UpdateOnHost<T>{tiles});
}

#define INSTANTIATE(T)                                                                            \
  template void update_tiles_on_host(Context&, const Structure&, const Stage&, const TileUpdate&, \
                                     Array<T>&, Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
