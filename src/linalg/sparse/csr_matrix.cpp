#include "linalg/sparse/csr_matrix.hpp"

#include "linalg/number_types.hpp"
#include "linalg/sparse/csr_rows.hpp"
#include "linalg/sparse/symmetry.hpp"

namespace ferrule::detail {
namespace {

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
  void make_storage(Context& /*ctx*/) override {}
  void load_storage(Context& /*ctx*/) override {}

  void multiply(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update) {
    const Pattern& pattern = *this->pattern();
    const RowLanes rows = lanes_for_product(ctx, pattern.rows, pattern.nnz());
    for_each(ctx, rows.range("product: rows").flops(2 * pattern.nnz()), pattern.view(),
             read(this->values()), update.inputs(x), update.output(y),
             rows.share(MultiplyRow<T>{update.kernel()}));
  }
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
