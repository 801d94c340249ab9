#include "linalg/sparse/csr_matrix.hpp"

#include "linalg/number_types.hpp"
#include "linalg/sparse/csr_rows.hpp"
#include "linalg/sparse/streamed_product.hpp"
#include "linalg/sparse/symmetry.hpp"

namespace ferrule::detail {
namespace {

constexpr Index fewest_entries_for_windows = 1'000'000;

template <Number T>
class CsrMatrix final : public SparseMap<T> {
 public:
  using SparseMap<T>::SparseMap;

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    multiply(ctx, x, y, {UpdateKind::store});
  }
  void apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update,
                    Vector<T>& /*scratch*/) override {
    multiply(ctx, x, y, update);
  }

  OperatorTraits declared_traits() const override { return {.recordable = true}; }
  bool is_hermitian(Context& ctx) override {
    return this->rows() == this->cols() && mirrors_itself(ctx, *this->pattern(), this->values());
  }
  SparseMap<T>& own_block(Context& /*ctx*/) override { return *this; }

 private:
  // A square matrix is applied several times as often as a transfer.
  void make_storage(Context& ctx) override {
    using enum StreamedLayout::Columns;
    const Pattern& pattern = *this->pattern();
    if (pattern.nnz() < fewest_entries_for_windows) return;
    std::shared_ptr<const StreamedLayout> layout = pattern.streamed.find();
    if (!layout) {
      layout = std::make_shared<StreamedLayout>(ctx, pattern,
                                                pattern.rows == pattern.cols ? narrow : as_given);
    }
    streamed_.emplace(layout);
    load_storage(ctx);
    ctx.synchronize();
    pattern.streamed.keep(layout);
  }
  void load_storage(Context& ctx) override {
    if (streamed_) streamed_->load(ctx, *this->pattern(), this->values());
  }

  void multiply(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update) {
    const Pattern& pattern = *this->pattern();
    if (streamed_) return streamed_->multiply(ctx, pattern, this->values(), x, y, update);
    const RowLanes rows = lanes_for_product(ctx, pattern.rows, pattern.nnz());
    for_each(ctx, rows.range("product: rows").flops(2 * pattern.nnz()), pattern.view(),
             read(this->values()), update.inputs(x), update.output(y),
             rows.share(MultiplyRow<T>{update.kernel()}));
  }

  std::optional<StreamedStorage<T>> streamed_;
};

}  // namespace

template <class T>
SparseMatrix<T> csr_matrix(std::shared_ptr<const Pattern> pattern, Vector<T> values) {
  return SparseMatrix<T>(std::make_shared<CsrMatrix<T>>(std::move(pattern), std::move(values)));
}

#define INSTANTIATE(T) \
  template SparseMatrix<T> csr_matrix(std::shared_ptr<const Pattern>, Vector<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
