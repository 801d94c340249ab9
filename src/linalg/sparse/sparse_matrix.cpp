#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/assembly_plan.hpp"
#include "linalg/sparse/matrix_product.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule {
namespace {

using detail::on_ranks_of;
using detail::PatternView;
using detail::require_size;

template <class T>
struct ScaleEntry {
  using IsScalarCode = void;
  bool by_row;

  FERRULE_INLINE void operator()(Index entry, const PatternView& pattern,
                                 const detail::WithGhosts<T>& factors, Span<T> values) const {
    values[entry] *= factors[by_row ? pattern.row_of(entry) : pattern.columns[entry]];
  }
};

template <class T>
struct ImposeDirichlet {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 const detail::WithGhosts<std::uint8_t>& fixed,
                                 const detail::WithGhosts<T>& known, Span<T> values,
                                 Span<T> b) const {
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
void scale_entries(Context& ctx, SparseMatrix<T>& a, const Diagonal<T>& d, bool by_row) {
  detail::require_layout("scaling a matrix", by_row ? a.row_layout() : a.column_layout(),
                         d.row_layout());
  detail::SparseMap<T>& matrix = detail::sparse_of(a);
  on_ranks_of(a, [&] {
    detail::GhostFetcher<T> fetch(*matrix.pattern());
    const auto factors = by_row ? detail::with_ghosts(d.entries(), detail::no_input<T>(), 0)
                                : fetch(ctx, d.entries());
    matrix.change_values(ctx, [&](Vector<T>& values) {
      for_each(ctx, {values.size(), "scale matrix"}, matrix.pattern()->view(), factors,
               update(values), ScaleEntry<T>{by_row});
    });
  });
}

template <class T>
SparseMatrix<T> mirror(Context& ctx, const SparseMatrix<T>& a, bool conjugate) {
  return detail::make_together(a.row_layout().communicator(), [&] {
    return matrix_from_plan(ctx, *plan_distributed_transpose(ctx, *detail::sparse_of(a).pattern()),
                            a.values(), conjugate);
  });
}

template <class T>
void require_one_process(const char* operation, const Operator<T>& a) {
  if (!detail::is_distributed(a.row_layout())) return;
  throw UsageError(std::string(operation) + " takes only a matrix in one process");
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
SparseMatrix<T> SparseMatrix<T>::from_csr(Context& ctx, const Layout& rows, const Layout& cols,
                                          IndexArray row_offsets, IndexArray columns,
                                          const Array<T>& values) {
  return detail::make_together(rows.communicator(), [&] {
    require_size("from_csr: values", columns.size(), values.size());
    std::shared_ptr<const detail::TripletPlan> plan;
    auto pattern = detail::distribute_csr(ctx, rows, cols, row_offsets, columns, plan);
    if (plan) return detail::matrix_from_plan(ctx, *plan, values);
    return detail::make_matrix(std::move(pattern), Vector<T>(values.clone(ctx)));
  });
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::from_triplets(Context& ctx, const Layout& rows, const Layout& cols,
                                               IndexArray row_indices, IndexArray column_indices,
                                               const Array<T>& values) {
  return detail::make_together(rows.communicator(), [&] {
    const auto plan = detail::distribute_triplets(ctx, rows, cols, row_indices, column_indices);
    return detail::matrix_from_plan(ctx, *plan, values);
  });
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::clone(Context& ctx) const {
  return on_ranks_of(*this, [&] {
    return detail::make_matrix(detail::sparse_of(*this).pattern(), values().clone(ctx));
  });
}

template <Number T>
void SparseMatrix<T>::prepare(Context& ctx) const {
  on_ranks_of(*this, [&] { detail::sparse_of(*this).prepare(ctx); });
}

template <Number T>
Index SparseMatrix<T>::nnz() const {
  return global_nnz(*detail::sparse_of(*this).pattern());
}

template <Number T>
const Array<Index>& SparseMatrix<T>::row_offsets() const {
  return detail::sparse_of(*this).pattern()->offsets;
}

template <Number T>
const Array<std::int32_t>& SparseMatrix<T>::columns() const {
  require_one_process("unlike global_columns, columns", *this);
  return detail::sparse_of(*this).pattern()->columns;
}

template <Number T>
Array<Index> SparseMatrix<T>::global_columns(Context& ctx) const {
  return on_ranks_of(
      *this, [&] { return detail::global_columns(ctx, *detail::sparse_of(*this).pattern()); });
}

template <Number T>
const Vector<T>& SparseMatrix<T>::values() const {
  return detail::sparse_of(*this).values();
}

template <Number T>
Vector<T> SparseMatrix<T>::diagonal(Context& ctx) const {
  return Operator<T>::diagonal(ctx).value_or(Vector<T>());
}

template <Number T>
bool SparseMatrix<T>::is_hermitian(Context& ctx) const {
  return on_ranks_of(*this, [&] { return detail::sparse_of(*this).is_hermitian(ctx); });
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::transpose(Context& ctx) const {
  return mirror(ctx, *this, false);
}

template <Number T>
SparseMatrix<T> SparseMatrix<T>::adjoint(Context& ctx) const {
  return mirror(ctx, *this, true);
}

template <Number T>
void SparseMatrix<T>::set_values(Context& ctx, const Array<T>& values) {
  detail::SparseMap<T>& matrix = detail::sparse_of(*this);
  const detail::TripletPlan one_each{nullptr, matrix.values().size(), {}, {}};
  on_ranks_of(*this, [&] {
    matrix.change_values(ctx, [&](Vector<T>& own) { gather_values(ctx, one_each, values, own); });
  });
}

template <Number T>
void SparseMatrix<T>::scale_rows(Context& ctx, const Diagonal<T>& d) {
  scale_entries(ctx, *this, d, true);
}

template <Number T>
void SparseMatrix<T>::scale_columns(Context& ctx, const Diagonal<T>& d) {
  scale_entries(ctx, *this, d, false);
}

template <Number T>
void SparseMatrix<T>::impose_dirichlet(Context& ctx, const Array<std::uint8_t>& fixed,
                                       const Vector<T>& values, Vector<T>& b) {
  detail::SparseMap<T>& matrix = detail::sparse_of(*this);
  on_ranks_of(*this, [&] {
    for (const Layout& layout : {this->column_layout(), values.layout(), b.layout()}) {
      detail::require_layout("impose_dirichlet", this->row_layout(), layout);
    }
    require_size("impose_dirichlet", b.size(), fixed.size());
    detail::require_distinct("impose_dirichlet",
                             {detail::storage_of(values), detail::storage_of(b)});
    detail::GhostFetcher<std::uint8_t> fetch_marks(*matrix.pattern());
    detail::GhostFetcher<T> fetch_values(*matrix.pattern());
    const auto all_fixed = fetch_marks(ctx, fixed);
    const auto all_values = fetch_values(ctx, values);
    matrix.change_values(ctx, [&](Vector<T>& entries) {
      for_each(ctx, {b.layout(), "impose_dirichlet"}, matrix.pattern()->view(), all_fixed,
               all_values, update(entries), update(b), ImposeDirichlet<T>{});
    });
  });
}

template <class T>
SparseMatrix<T> multiply(Context& ctx, const SparseMatrix<T>& a, const SparseMatrix<T>& b) {
  detail::require_layout("multiply: the rows of the right factor", a.column_layout(),
                         b.row_layout());
  return detail::make_together(a.row_layout().communicator(), [&] {
    return detail::MatrixProduct().multiply(ctx, detail::sparse_of(a), detail::sparse_of(b));
  });
}

Assembly::Assembly(Context& ctx, const Layout& rows, const Layout& cols, IndexArray row_indices,
                   IndexArray column_indices)
    : plan_(detail::make_together(rows.communicator(), [&] {
        return detail::plan_assembly(ctx, rows, cols, row_indices, column_indices);
      })) {}

template <class T>
SparseMatrix<T> Assembly::make_matrix(Context& ctx, const Array<T>& contributions) const {
  return detail::make_together(row_layout(*plan_->pattern).communicator(), [&] {
    return detail::matrix_from_plan(ctx, *plan_, contributions);
  });
}

template <class T>
void Assembly::refill(Context& ctx, const Array<T>& contributions, SparseMatrix<T>& matrix) const {
  on_ranks_of(matrix, [&] {
    if (detail::sparse_of(matrix).pattern() != plan_->pattern) {
      throw UsageError("refill: the matrix was not made by this assembly");
    }
    detail::sparse_of(matrix).change_values(
        ctx, [&](Vector<T>& values) { gather_values(ctx, *plan_, contributions, values); });
  });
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
