#pragma once

#include <atomic>
#include <ferrule/parallel/for_each.hpp>
#include <mutex>

#include "linalg/linear_map.hpp"
#include "linalg/product_update.hpp"
#include "linalg/sparse/banded_layout.hpp"
#include "linalg/sparse/distributed_matrix.hpp"
#include "linalg/sparse/sliced_layout.hpp"

namespace ferrule::detail {

// The kernel (row, rows, x, spans…) that calls then(row, product, spans…).
template <class Rows, class Then>
struct AfterProduct {
  using T = typename Rows::Value;
  static constexpr int items_per_thread = 1;
  static constexpr int resident_blocks = Rows::resident_blocks;
  using VisitsRuns = void;
  Then then;

  template <class X, class... Spans>
  FERRULE_INLINE auto operator()(Index row, const Rows& rows, const X& x,
                                 const Spans&... spans) const {
    return then(row, rows.times(row, as_input(x)), spans...);
  }

  template <class Emit, class X, class... Spans>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index count, Index& k, const Emit& emit,
                                      const Rows& rows, const X& x, const Spans&... spans) const {
    constexpr Index capacity = 256;
    T products[capacity];
    for (Index done = 0; done < count; done += capacity) {
      const Index end = smaller(count, done + capacity);
      rows.times_run(first + done, end - done, as_input(x), products);
      FERRULE_INDEPENDENT_ITEMS
      for (k = done; k < end; ++k) emit(k, then, first + k, products[k - done], spans...);
    }
  }
};

template <class Rows, class... Arguments, class Then>
AfterProduct<Rows, Then> after_product(const Bundle<Rows, Arguments...>& /*rows*/,
                                       const Then& then) {
  return {then};
}

// A sparse matrix: its CSR form, and the forms that are derived from it on first use.
template <Number T>
class SparseMap final : public LinearMap<T> {
 public:
  SparseMap(std::shared_ptr<const Pattern> pattern, Vector<T> values)
      : LinearMap<T>(detail::row_layout(*pattern), detail::column_layout(*pattern)),
        pattern_(std::move(pattern)),
        values_(std::move(values)) {}

  const std::shared_ptr<const Pattern>& pattern() const { return pattern_; }
  const Vector<T>& values() const { return values_; }

  // Calls change(values), and brings the derived forms up to date.
  template <class Change>
  void change_values(Context& ctx, const Change& change) {
    // A graph must refresh whatever later products will read.
    if (is_recording(ctx)) prepare(ctx);
    change(values_);
    refresh(ctx);
  }

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override;
  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const DotTarget<T>& target) override;
  // Only in one process.
  void apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update);
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y);

  std::optional<Vector<T>> diagonal(Context& ctx) override;
  bool is_hermitian(Context& ctx) override;
  std::uint64_t version() const override { return version_of(storage_of(values_)); }
  SparseMap* as_sparse() override { return this; }

  // Chooses and fills the storage that products use, unless that has been done.
  void prepare(Context& ctx);

  // Prepares, and frees the CSR values. Afterwards the matrix serves only for products.
  void keep_only_products(Context& ctx) {
    prepare(ctx);
    values_ = {};
  }

  // This rank's rows and own columns, as a matrix in one process.
  SparseMap& own_block(Context& ctx) {
    prepare(ctx);
    return distribution_ ? distribution_->own_block(ctx, *pattern_, values_) : *this;
  }

  // True if the storage for products has found it so, which saves a search.
  bool is_known_hermitian() const {
    return prepared_ && banded_ && banded_->is_exactly_hermitian();
  }

  // The rest is only for a matrix in one process.

  // Returns use(rows), where `rows` is a kernel argument with `times(row, x)`, and so is x.
  template <class Argument, class Use>
  auto with_rows(Context& ctx, const Argument& x, const Use& use) {
    prepare(ctx);
    return banded_ ? use(banded_->rows()) : use(sliced_->rows(ctx, x));
  }

  // `apply` and `apply_dot` for the rows of a range.
  void multiply(Context& ctx, const Range& range, const Vector<T>& x, const Access<T>& y);
  T multiply_and_weigh(Context& ctx, const Range& range, const Vector<T>& x, const Access<T>& y,
                       const Vector<T>& w, const DotTarget<T>& target);

  // Whether a GPU spends less time on a product than on launching it. `with_rows` then leaves x
  // alone, so that a kernel may multiply by any input.
  bool is_small(Context& ctx);

  // One item for each row, with the work of a product. The rows may be a rank's part of a layout.
  Range product_range(const char* label, Index more_flops_per_row, const Layout* layout = nullptr,
                      Place place = Place::here()) const;

 private:
  void load_storage(Context& ctx);
  void refresh(Context& ctx);

  std::shared_ptr<const Pattern> pattern_;
  Vector<T> values_;

  // Several contexts may ask for a derived form at once.
  std::mutex mutex_;
  std::atomic<bool> prepared_{false};
  Index storage_bytes_ = 0;  // that a product must read, at the least
  std::optional<BandedStorage<T>> banded_;
  std::optional<SlicedStorage<T>> sliced_;
  std::optional<DistributedProduct<T>> distribution_;

  std::shared_ptr<const TripletPlan> adjoint_plan_;
  std::unique_ptr<SparseMap> adjoint_;
};

template <class T>
SparseMap<T>& sparse_of(const SparseMatrix<T>& a) {
  SparseMap<T>* matrix = map_of(a).as_sparse();
  if (matrix == nullptr)
    throw UsageError("another kind of operator was assigned to a SparseMatrix");
  return *matrix;
}

template <class T>
SparseMatrix<T> make_matrix(std::shared_ptr<const Pattern> pattern, Vector<T> values) {
  return SparseMatrix<T>(std::make_shared<SparseMap<T>>(std::move(pattern), std::move(values)));
}

}  // namespace ferrule::detail
