#pragma once

#include "linalg/sparse/ghost_split.hpp"
#include "linalg/sparse/local_matrix.hpp"

namespace ferrule::detail {

// A rank's rows of a sparse matrix, held as local matrices. The block of its own columns is
// multiplied while the ghosts travel. That leaves the rows with ghosts wrong, and each is then
// summed again whole, from a copy, since adding the ghosts' terms at the end would change the
// order.
template <Number T>
class DistributedMatrix final : public SparseMap<T> {
 public:
  using SparseMap<T>::SparseMap;

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override;
  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const DotTarget<T>& target) override;
  void apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update,
                    Vector<T>& scratch) override;

  OperatorTraits declared_traits() const override { return {}; }
  bool is_hermitian(Context& ctx) override;
  // From now on the block keeps its CSR values, which products do not need.
  SparseMap<T>& own_block(Context& ctx) override;

 private:
  struct GhostRows {
    const GhostSplit::Side* side;
    std::unique_ptr<LocalMatrix<T>> matrix;
  };

  // Neither is collective.
  void make_storage(Context& ctx) override;
  void load_storage(Context& ctx) override;

  // Both finish the exchange.
  void redo_ghost_rows(Context& ctx, const Vector<T>& x, Vector<T>& y);
  void multiply_sides(Context& ctx, const Vector<T>& x, Vector<T>& y);

  std::shared_ptr<const GhostSplit> split_;
  std::unique_ptr<LocalMatrix<T>> own_;
  bool keeps_own_values_ = false;
  // One more than the version of the values that were last found Hermitian.
  std::uint64_t hermitian_version_ = 0;
  std::vector<GhostRows> ghost_rows_;
  TypedExchange<T> exchange_{this->pattern()->distribution->route};
  Vector<T> unwanted_product_;
};

}  // namespace ferrule::detail
