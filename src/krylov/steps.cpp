#include "krylov/steps.hpp"

#include "linalg/number_types.hpp"

namespace ferrule::detail {

template <Number T>
LinearMap<T>* Steps<T>::queue_passes(Context& ctx) {
  const Gate gate(ctx, gate_);
  for (; next_ < kept_.size() && kept_[next_].pass; ++next_) kept_[next_].pass(ctx);
  return next_ < kept_.size() ? kept_[next_].product.map : nullptr;
}

template <Number T>
void Steps<T>::queue_together(Context& ctx, std::span<Steps> columns, SharedProducts<T>& shared) {
  for (;;) {
    LinearMap<T>* map = nullptr;
    std::vector<Steps*> waiting;
    std::vector<const Vector<T>*> x;
    std::vector<Vector<T>*> y;
    for (Steps& column : columns) {
      LinearMap<T>* own = column.queue_passes(ctx);
      if (own == nullptr || (map != nullptr && own != map)) continue;
      map = own;
      waiting.push_back(&column);
      x.push_back(column.kept_[column.next_].product.x);
      y.push_back(column.kept_[column.next_].product.y);
    }
    if (map == nullptr) return;
    const bool is_done = shared.try_apply(ctx, *map, x, y);
    for (Steps* column : waiting) {
      const MapStep<T>& step = column->kept_[column->next_++].product;
      const Gate gate(ctx, column->gate_);
      if (!is_done) {
        step.run(ctx);
      } else if (step.w != nullptr) {
        dot_to_target(ctx, dot_range(*step.y), *step.y, *step.w, {.value = step.dot});
      }
    }
  }
}

#define INSTANTIATE(T) template class Steps<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
