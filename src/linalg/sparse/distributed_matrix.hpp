#pragma once

#include <array>

#include "linalg/linear_map.hpp"
#include "linalg/sparse/distribution.hpp"

namespace ferrule::detail {

// The product of a rank's rows with a distributed vector. The block of its own columns is
// multiplied while the ghosts travel. That leaves the rows with ghosts wrong, and each is then
// summed again whole, from a copy, since adding the ghosts' terms at the end would change the
// order.
template <Number T>
class DistributedProduct {
 public:
  // Only the products are collective.
  DistributedProduct(Context& ctx, const Pattern& pattern);
  ~DistributedProduct();

  void load(Context& ctx, const Pattern& pattern, const Vector<T>& values);

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y);
  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const DotTarget<T>& target);

  bool own_block_is_known_hermitian() const;
  // From now on the block keeps its CSR values, which products do not need.
  SparseMap<T>& own_block(Context& ctx, const Pattern& pattern, const Vector<T>& values);

 private:
  // The rows before the longest run that has no ghosts, or those after it. Apart, each side of a
  // slab of a grid is banded.
  struct Side {
    Interval span{0};
    Array<Column> ghost_rows;
    std::unique_ptr<SparseMap<T>> matrix;  // of those, with columns from the first ghost
  };

  void redo_ghost_rows(Context& ctx, const Vector<T>& x, Vector<T>& y);

  std::shared_ptr<const Distribution> distribution_;
  std::unique_ptr<SparseMap<T>> own_;
  bool keeps_own_values_ = false;
  std::array<Side, 2> sides_;
  TypedExchange<T> exchange_;
  Vector<T> unwanted_product_;
};

}  // namespace ferrule::detail
