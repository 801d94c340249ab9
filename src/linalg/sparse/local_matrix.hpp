#pragma once

#include <ferrule/parallel/for_each.hpp>

#include "linalg/product_update.hpp"
#include "linalg/sparse/banded_layout.hpp"
#include "linalg/sparse/sliced_layout.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "linalg/sparse/streamed_product.hpp"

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
    visit_products(
        rows, first, count, k, as_input(x),
        FERRULE_INLINED_LAMBDA(T product) { emit(k, then, first + k, product, spans...); });
  }
};

template <class Rows, class... Arguments, class Then>
AfterProduct<Rows, Then> after_product(const Bundle<Rows, Arguments...>& /*rows*/,
                                       const Then& then) {
  return {then};
}

// A sparse matrix in one process. Its products read a banded or a sliced form, or on a GPU
// perhaps a streamed one.
template <Number T>
class LocalMatrix final : public SparseMap<T>, public SmallMap<T> {
 public:
  using SparseMap<T>::SparseMap;
  // A part of a distributed matrix, which is mostly applied to a range of rows. It has no values
  // yet.
  explicit LocalMatrix(std::shared_ptr<const Pattern> pattern)
      : SparseMap<T>(std::move(pattern), {}), is_part_(true) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override;
  T apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
              const DotTarget<T>& target) override;
  void apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update,
                    Vector<T>& scratch) override;
  void apply_dot_to(Context& ctx, const Combination<T>& v, Vector<T>& y, Scalar<T>& dot) override;

  OperatorTraits declared_traits() const override { return {.recordable = true}; }
  bool is_hermitian(Context& ctx) override;
  SmallMap<T>* as_small(Context& ctx) override;
  SparseMap<T>& own_block(Context& /*ctx*/) override { return *this; }

  // True if the storage for products has found it so, which saves a search.
  bool is_known_hermitian() const {
    return this->is_prepared() && banded_ && banded_->is_exactly_hermitian();
  }

  // Once it is prepared, and zero for the banded form.
  Index longest_sliced_row() const { return sliced_ ? sliced_->longest_row() : 0; }

  // Returns use(rows), where `rows` is a kernel argument with `times(row, x)`, and so is x.
  template <class Argument, class Use>
  auto with_rows(Context& ctx, const Argument& x, const Use& use) {
    this->prepare(ctx);
    return banded_ ? use(banded_->rows()) : use(sliced_->rows(ctx, x));
  }

  // `apply`, `apply_dot` and `apply_update` for the rows of a range.
  void multiply(Context& ctx, const Range& range, const Vector<T>& x, const Access<T>& y);
  T multiply_and_weigh(Context& ctx, const Range& range, const Vector<T>& x, const Access<T>& y,
                       const Vector<T>& w, const DotTarget<T>& target);
  void multiply_and_update(Context& ctx, const Range& range, const Vector<T>& x,
                           const ProductUpdate<T>& update, const Access<T>& y);

  // One item for each row, with the work of a product. The rows may be a rank's part of a layout.
  Range product_range(const char* label, Index more_flops_per_row, const Layout* layout = nullptr,
                      Place place = Place::here()) const;

 private:
  void make_storage(Context& ctx) override;
  void load_storage(Context& ctx) override;
  bool can_unload() const override { return banded_.has_value(); }
  void unload_storage(Context& ctx, Vector<T>& values) override {
    if (banded_) banded_->unload(ctx, *this->pattern(), values);
  }
  bool streams(Context& ctx);

  Index storage_bytes_ = 0;  // that a product must read, at the least
  // One more than the version of the values that were last found Hermitian.
  std::atomic<std::uint64_t> hermitian_version_{0};
  std::optional<BandedStorage<T>> banded_;
  std::optional<SlicedStorage<T>> sliced_;
  std::optional<StreamedStorage<T>> streamed_;  // beside the sliced form
  bool is_part_ = false;
};

}  // namespace ferrule::detail
