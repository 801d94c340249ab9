#pragma once

#include "linalg/linear_map.hpp"
#include "linalg/product_update.hpp"

namespace ferrule::detail {

// Queues products in order. It keeps back those that take a GPU less time than their launch, and
// runs them as one kernel. So other work on their vectors must follow a `flush`.
template <Number T>
class ProductChain {
 public:
  explicit ProductChain(Context& ctx);

  // As `LinearMap::apply_update`. The map and the vectors must live until the next `flush`.
  void update(LinearMap<T>& a, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& how,
              Vector<T>& scratch);
  void apply(LinearMap<T>& a, const Vector<T>& x, Vector<T>& y) {
    update(a, x, y, {UpdateKind::store}, y);
  }

  // Returns the context, for that other work.
  Context& flush();

  struct Link {
    LinearMap<T>* a;
    const Vector<T>* x;
    Vector<T>* y;
    ProductUpdate<T> how;
    Vector<T>* scratch;
  };

 private:
  void launch(const Link& link);

  Context& ctx_;
  Index threads_;
  std::vector<Link> links_;
};

}  // namespace ferrule::detail
