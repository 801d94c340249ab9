#include "precond/multigrid/dense_lines.hpp"

#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "linalg/rank_one.hpp"
#include "linalg/sparse/selection.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {
namespace {

// Each costs a cycle in the set-up, and two passes in every application.
constexpr Index most_dense_lines = 32;

struct MarkLong {
  using IsScalarCode = void;
  Index longest_ordinary;

  FERRULE_INLINE bool operator()(Index i, const PatternView& rows, const PatternView& columns,
                                 Span<std::uint8_t> marks) const {
    marks[i] = larger(rows.length(i), columns.length(i)) > longest_ordinary ? 1 : 0;
    return marks[i] != 0;
  }
};

}  // namespace

template <Number T>
std::optional<DenseLines<T>> DenseLines<T>::find(Context& ctx, const SparseMatrix<T>& a) {
  SparseMap<T>& matrix = sparse_of(a);
  const Layout& layout = a.row_layout();
  const Index longest_ordinary = larger<Index>(100, 30 * a.nnz() / larger<Index>(a.rows(), 1));
  if (longest_ordinary >= a.rows()) return std::nullopt;
  const SparseMap<T>& mirror = matrix.is_hermitian(ctx) ? matrix : *matrix.adjoint(ctx);
  Marks marks(layout.local_size());
  const Index count = sum(ctx, {layout, "multigrid: dense lines"}, matrix.pattern()->view(),
                          mirror.pattern()->view(), write(marks), MarkLong{longest_ordinary});
  if (count == 0 || count > most_dense_lines) return std::nullopt;
  IndexSet dense = indices_where(ctx, layout, marks, true);
  return DenseLines(std::move(dense), indices_where(ctx, layout, marks, false));
}

// For one such unknown, with the unit vector e, the exact inverse is M + u·vᴴ / s. There,
// u = e − M·A·e, v = e − Mᴴ·Aᴴ·e, and s = eᴴ·A·u is the Schur complement.
template <Number T>
Operator<T> DenseLines<T>::extend(Context& ctx, const SparseMatrix<T>& a,
                                  const Operator<T>& inverse) const {
  const Operator<T> take_others = restriction<T>(others_);
  const Operator<T> m = adjoint(take_others) * inverse * take_others;
  const bool is_hermitian = a.is_hermitian(ctx);
  const Layout& lines = dense_.layout();
  Operator<T> extended = m;
  for (Index k = 0; k < lines.global_size(); ++k) {
    std::vector<T> unit(lines.local_size());
    if (lines.owner(k) == lines.communicator().rank()) unit[k - lines.first()] = T{1};
    const Vector<T> e =
        times(ctx, adjoint(restriction<T>(dense_)), Vector<T>(lines, std::move(unit)));
    const Vector<T> column = times(ctx, a, e);
    const Vector<T> row = is_hermitian ? column.clone(ctx) : times(ctx, adjoint<T>(a), e);
    Vector<T> u = times(ctx, m, column);
    Vector<T> v = is_hermitian ? u.clone(ctx) : times(ctx, adjoint(m), row);
    const T diagonal = dot(ctx, column, e);
    const T eliminated = dot(ctx, u, row);
    T complement = diagonal - eliminated;
    // It vanishes where A is singular.
    if (!(modulus(complement) > 256 * Limits<Real<T>>::epsilon * modulus(diagonal)))
      complement = diagonal == T{0} ? T{1} : diagonal;
    // M stays definite, for MINRES.
    if (is_hermitian)
      complement = real(eliminated) * real(complement) < 0 ? -real(complement) : real(complement);
    axpby(ctx, T{1} / complement, e, T{-1} / complement, u);
    aypx(ctx, -1, e, v);
    extended = plus_rank_one(extended, std::move(u), std::move(v), is_hermitian);
  }
  return extended;
}

#define INSTANTIATE(T) template class DenseLines<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
