#pragma once

#include <atomic>
#include <mutex>

#include "linalg/linear_map.hpp"
#include "linalg/sparse/distribution.hpp"
#include "runtime/graph_dependency.hpp"

namespace ferrule::detail {

// A sparse matrix's CSR form, and the upkeep of the forms that are derived from it on first use.
// `LocalMatrix` and `DistributedMatrix` supply the products.
template <Number T>
class SparseMap : public LinearMap<T> {
 public:
  SparseMap(std::shared_ptr<const Pattern> pattern, Vector<T> values);

  const std::shared_ptr<const Pattern>& pattern() const { return pattern_; }
  const Vector<T>& values() const { return values_; }
  // Unless they have been freed.
  bool has_values() const { return values_.size() == pattern_->nnz(); }

  // Calls change(values), and brings the derived forms up to date. If either throws, they catch up
  // before their next use.
  void change_values(Context& ctx, const std::function<void(Vector<T>&)>& change);

  // Chooses and fills the storage that products use, unless that has been done.
  void prepare(Context& ctx);
  // Prepares, and frees the CSR values. Afterwards the matrix serves only for products.
  void keep_only_products(Context& ctx);
  // The same, but only if the storage can give them back, which `widened` then has it do.
  void shed_values(Context& ctx);

  // Aᴴ as a matrix, which is made at the first call and then follows this one's values.
  const std::shared_ptr<SparseMap>& adjoint(Context& ctx);

  // This rank's rows and own columns, as a matrix in one process.
  virtual SparseMap& own_block(Context& ctx) = 0;

  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) final;
  std::optional<Operator<T>> widened(Context& ctx, int width) final;
  std::optional<Vector<T>> diagonal(Context& ctx) final;
  std::uint64_t version() const final { return version_of(storage_of(values_)); }
  SparseMap* as_sparse() final { return this; }

 protected:
  bool is_prepared() const { return is_current_; }

 private:
  // Chooses the storage for products and fills it. It waits, so that it throws if an earlier
  // kernel has failed and its own did nothing.
  virtual void make_storage(Context& ctx) = 0;
  // Fills it again.
  virtual void load_storage(Context& ctx) = 0;
  // Whether it can do the reverse.
  virtual bool can_unload() const { return false; }
  virtual void unload_storage(Context& /*ctx*/, Vector<T>& /*values*/) {}

  void make_adjoint(Context& ctx);
  void load_adjoint(Context& ctx);

  std::shared_ptr<const Pattern> pattern_;
  Vector<T> values_;

  // Several contexts may ask for a derived form at once.
  std::mutex mutex_;
  std::atomic<bool> is_current_{false};  // the storage has the CSR form's values
  bool has_storage_ = false;
  GraphDependency products_;

  std::shared_ptr<const TripletPlan> adjoint_plan_;
  std::shared_ptr<SparseMap> adjoint_;
  bool adjoint_is_current_ = false;
};

// Of the kind that the pattern needs.
template <class T>
std::shared_ptr<SparseMap<T>> make_sparse_map(std::shared_ptr<const Pattern> pattern,
                                              Vector<T> values);

template <class T>
SparseMatrix<T> make_matrix(std::shared_ptr<const Pattern> pattern, Vector<T> values) {
  return SparseMatrix<T>(make_sparse_map(std::move(pattern), std::move(values)));
}

// Another handle on a sparse operator's matrix.
template <class T>
SparseMatrix<T> share_matrix(const Operator<T>& a) {
  return SparseMatrix<T>(
      std::shared_ptr<SparseMap<T>>(std::make_shared<Operator<T>>(a), map_of(a).as_sparse()));
}

template <class T>
SparseMap<T>& sparse_of(const SparseMatrix<T>& a) {
  SparseMap<T>* matrix = map_of(a).as_sparse();
  if (matrix == nullptr)
    throw UsageError("another kind of operator was assigned to a SparseMatrix");
  return *matrix;
}

}  // namespace ferrule::detail
