#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/matrix_product.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule {
namespace {

using detail::PatternView;
using detail::require_size;

template <class T>
struct ScaleEntry {
  using IsScalarCode = void;
  bool by_row;

  FERRULE_INLINE void operator()(Index entry, const PatternView& pattern, Span<const T> factors,
                                 Span<T> values) const {
    values[entry] *= factors[by_row ? pattern.row_of(entry) : pattern.columns[entry]];
  }
};

template <class T>
struct ImposeDirichlet {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<const std::uint8_t> fixed, Span<const T> known,
                                 Span<T> values, Span<T> b) const {
    const bool row_is_fixed = fixed[row] != 0;
    if (row_is_fixed && pattern.find(row, row) < 0) {
      FERRULE_THROW("impose_dirichlet: a fixed row has no stored diagonal entry");
    }
    T right = row_is_fixed ? known[row] : b[row];
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const Index column = pattern.columns[entry];
      if (row_is_fixed) {
        values[entry] = column == row ? T{1} : T{0};
      } else if (fixed[column] != 0) {
        right -= values[entry] * known[column];
        values[entry] = T{0};
      }
    }
    b[row] = right;
  }
};

template <class T>
void scale_entries(Context& ctx, detail::SparseMap<T>& matrix, const Diagonal<T>& d, bool by_row) {
  require_size("scaling a matrix", by_row ? matrix.rows() : matrix.cols(), d.rows());
  matrix.change_values(ctx, [&](Vector<T>& values) {
    for_each(ctx, {values.size(), "scale matrix"}, matrix.pattern()->view(), read(d.entries()),
             update(values), ScaleEntry<T>{by_row});
  });
}

}  // namespace

template <class T>
SparseMatrix<T> detail::matrix_from_plan(Context& ctx, const TripletPlan& plan,
                                         const Array<T>& contributions, bool conjugate) {
  Vector<T> values(plan.pattern->nnz());
  gather_values(ctx, plan, contributions, values, conjugate);
  return make_matrix(plan.pattern, std::move(values));
}

template <Number T>
SparseMatrix<T>::SparseMatrix()
    : SparseMatrix(detail::make_matrix(std::make_shared<detail::Pattern>(), Vector<T>())) {}

template <Number T>
SparseMatrix<T>::SparseMatrix(std::shared_ptr<detail::SparseMap<T>> map)
    : Operator<T>(std::shared_ptr<detail::LinearMap<T>>(std::move(map))) {}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::from_csr(Context& ctx, Index rows, Index cols,
                                          IndexArray row_offsets, IndexArray columns,
                                          const Array<T>& values) {
  require_size("from_csr: values", columns.size(), values.size());
  std::shared_ptr<const detail::TripletPlan> plan;
  auto pattern = detail::pattern_from_csr(ctx, rows, cols, row_offsets, columns, plan);
  if (plan) return detail::matrix_from_plan(ctx, *plan, values);
  return detail::make_matrix(std::move(pattern), Vector<T>(values.clone(ctx)));
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::from_triplets(Context& ctx, Index rows, Index cols,
                                               IndexArray row_indices, IndexArray column_indices,
                                               const Array<T>& values) {
  return Assembly(ctx, rows, cols, row_indices, column_indices).make_matrix(ctx, values);
}

template <Number T>
detail::SparseMap<T>& SparseMatrix<T>::sparse() const {
  detail::SparseMap<T>* matrix = this->map().as_sparse();
  if (matrix == nullptr)
    throw UsageError("another kind of operator was assigned to a SparseMatrix");
  return *matrix;
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::clone(Context& ctx) const {
  return detail::make_matrix(sparse().pattern(), values().clone(ctx));
}

template <Number T>
void SparseMatrix<T>::prepare(Context& ctx) const {
  sparse().prepare(ctx);
}

template <Number T>
Index SparseMatrix<T>::nnz() const {
  return values().size();
}

template <Number T>
const Array<Index>& SparseMatrix<T>::row_offsets() const {
  return sparse().pattern()->offsets;
}

template <Number T>
const Array<std::int32_t>& SparseMatrix<T>::columns() const {
  return sparse().pattern()->columns;
}

template <Number T>
const Vector<T>& SparseMatrix<T>::values() const {
  return sparse().values();
}

template <Number T>
Vector<T> SparseMatrix<T>::diagonal(Context& ctx) const {
  return sparse().diagonal(ctx).value_or(Vector<T>());
}

template <Number T>
bool SparseMatrix<T>::is_hermitian(Context& ctx) const {
  return sparse().is_hermitian(ctx);
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::transpose(Context& ctx) const {
  return detail::matrix_from_plan(ctx, *plan_transpose(ctx, *sparse().pattern()), values());
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::adjoint(Context& ctx) const {
  return detail::matrix_from_plan(ctx, *plan_transpose(ctx, *sparse().pattern()), values(), true);
}

template <Number T>
void SparseMatrix<T>::apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) const {
  require_size("apply_adjoint", this->rows(), x.size());
  require_size("apply_adjoint", this->cols(), y.size());
  detail::require_distinct("apply_adjoint", {x.storage(), y.storage()});
  sparse().apply_adjoint(ctx, x, y);
}

template <Number T>
void SparseMatrix<T>::set_values(Context& ctx, const Array<T>& values) {
  const detail::TripletPlan one_each{sparse().pattern(), nnz(), {}, {}};
  sparse().change_values(ctx, [&](Vector<T>& own) { gather_values(ctx, one_each, values, own); });
}

template <Number T>
void SparseMatrix<T>::scale_rows(Context& ctx, const Diagonal<T>& d) {
  scale_entries(ctx, sparse(), d, true);
}

template <Number T>
void SparseMatrix<T>::scale_columns(Context& ctx, const Diagonal<T>& d) {
  scale_entries(ctx, sparse(), d, false);
}

template <Number T>
void SparseMatrix<T>::impose_dirichlet(Context& ctx, const Array<std::uint8_t>& fixed,
                                       const Vector<T>& values, Vector<T>& b) {
  for (const Index size : {this->cols(), fixed.size(), values.size(), b.size()}) {
    require_size("impose_dirichlet", this->rows(), size);
  }
  detail::require_distinct("impose_dirichlet", {values.storage(), b.storage()});
  sparse().change_values(ctx, [&](Vector<T>& entries) {
    for_each(ctx, {b.size(), "impose_dirichlet"}, sparse().pattern()->view(), read(fixed),
             read(values), update(entries), update(b), ImposeDirichlet<T>{});
  });
}

template <class T>
SparseMatrix<T> multiply(Context& ctx, const SparseMatrix<T>& a, const SparseMatrix<T>& b) {
  require_size("multiply: the rows of the right factor", a.cols(), b.rows());
  detail::MatrixProduct product;
  Vector<T> values = product.multiply<T>(ctx, {*a.sparse().pattern(), a.values()},
                                         {*b.sparse().pattern(), b.values()});
  return detail::make_matrix(product.pattern(), std::move(values));
}

Assembly::Assembly(Context& ctx, Index rows, Index cols, IndexArray row_indices,
                   IndexArray column_indices)
    : plan_(detail::plan_triplets(ctx, rows, cols, row_indices, column_indices)) {}

template <class T>
SparseMatrix<T> Assembly::make_matrix(Context& ctx, const Array<T>& contributions) const {
  return detail::matrix_from_plan(ctx, *plan_, contributions);
}

template <class T>
void Assembly::refill(Context& ctx, const Array<T>& contributions, SparseMatrix<T>& matrix) const {
  if (matrix.sparse().pattern() != plan_->pattern) {
    throw UsageError("refill: the matrix was not made by this assembly");
  }
  matrix.sparse().change_values(
      ctx, [&](Vector<T>& values) { gather_values(ctx, *plan_, contributions, values); });
}

#define INSTANTIATE(T)                                                                             \
  template class SparseMatrix<T>;                                                                  \
  template SparseMatrix<T> multiply(Context&, const SparseMatrix<T>&, const SparseMatrix<T>&);     \
  template SparseMatrix<T> detail::matrix_from_plan(Context&, const TripletPlan&, const Array<T>&, \
                                                    bool);                                         \
  template SparseMatrix<T> Assembly::make_matrix(Context&, const Array<T>&) const;                 \
  template void Assembly::refill(Context&, const Array<T>&, SparseMatrix<T>&) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
