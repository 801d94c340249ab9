#pragma once

#include <functional>

#include "linalg/shared_products.hpp"

namespace ferrule::detail {

// y = map·x, and given w, dot = wᴴy.
template <Number T>
struct MapStep {
  LinearMap<T>* map;
  const Vector<T>* x;
  Vector<T>* y;
  const Vector<T>* w;
  Scalar<T>* dot;

  void run(Context& ctx) const {
    if (w == nullptr) return map->apply(ctx, *x, *y);
    map->apply_dot(ctx, *x, y, *w, {.value = dot});
  }
};

// Takes a method's work in order. For one right-hand side, it queues each step at once. For one of
// several, it keeps them, so that their products can be shared.
template <Number T>
class Steps {
 public:
  explicit Steps(Context& ctx) : ctx_(&ctx) {}
  // The gate may be null.
  explicit Steps(Storage* gate) : gate_(gate) {}

  // Work on the method's own vectors: pass(ctx).
  template <class Pass>
  void pass(const Pass& pass) {
    if (ctx_ != nullptr) return pass(*ctx_);
    kept_.push_back({pass, {}});
  }
  // Once a run has stopped, this may still overwrite y.
  void apply(LinearMap<T>& map, const Vector<T>& x, Vector<T>& y) {
    add({&map, &x, &y, nullptr, nullptr});
  }
  void apply_dot(LinearMap<T>& map, const Vector<T>& x, Vector<T>& y, const Vector<T>& w,
                 Scalar<T>& dot) {
    add({&map, &x, &y, &w, &dot});
  }

  // Queues all that each has kept.
  static void queue_together(Context& ctx, std::span<Steps> columns, SharedProducts<T>& shared);

 private:
  struct Kept {
    std::function<void(Context&)> pass;  // or else
    MapStep<T> product;
  };

  void add(const MapStep<T>& step) {
    if (ctx_ != nullptr) return step.run(*ctx_);
    kept_.push_back({nullptr, step});
  }
  // Returns the map of the next product, if there is one.
  LinearMap<T>* queue_passes(Context& ctx);

  Context* ctx_ = nullptr;
  Storage* gate_ = nullptr;
  std::vector<Kept> kept_;
  std::size_t next_ = 0;
};

}  // namespace ferrule::detail
