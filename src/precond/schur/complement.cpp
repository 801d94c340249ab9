// With D the diagonal of F, let L = B·D⁻¹·E − C. The automatic inverse of S is a sum, in which
// each term is the largest where its own kind of problem is:
//
//   diag(L)⁻¹                       F is viscous or elastic, so that S is like a mass matrix
//   σ·L⁻¹                           F is like a mass matrix (Cahouet and Chabard, 1988)
//   L⁻¹·B·D⁻¹·(F − Fᴴ)·D⁻¹·E·L⁻¹    F convects (the commutator of Elman and others, 2006)
//   1·1ᴴ / (1ᴴ·S·1)                 one pressure is pinned, which leaves the constant nearly free

#include "precond/schur/complement.hpp"

#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/operator_algebra.hpp>

#include "linalg/number_types.hpp"
#include "linalg/rank_one.hpp"
#include "linalg/sparse/constructions.hpp"
#include "linalg/sparse/uncoupled_rows.hpp"
#include "precond/jacobi.hpp"

namespace ferrule::detail {
namespace {

template <class T>
Operator<T> invert_diagonal(Context& ctx, const SparseMatrix<T>& a) {
  return Diagonal<T>(jacobi_weights(ctx, "schur", a));
}

template <class T>
T trace(Context& ctx, const SparseMatrix<T>& a) {
  const Vector<T> diagonal = a.diagonal(ctx);
  return dot(ctx, diagonal, ones<T>(ctx, a.row_layout()));
}

// Or everywhere, if no row is. A boundary row with a huge diagonal would outweigh all others.
template <class T>
Vector<T> ones_where_coupled(Context& ctx, const SparseMatrix<T>& a) {
  const MarkedRows uncoupled = find_uncoupled_rows(ctx, sparse_of(a), false);
  if (uncoupled.count == 0 || uncoupled.count == a.rows()) return ones<T>(ctx, a.row_layout());
  const IndexSet coupled = indices_where(ctx, a.row_layout(), uncoupled.marks, false);
  return times(ctx, adjoint(restriction<T>(coupled)), ones<T>(ctx, coupled.layout()));
}

// The least eigenvalue of D⁻¹·F, from two inverse iterations. It is the σ above.
template <class T>
Real<T> share_of_mass(Context& ctx, const SparseMatrix<T>& f, const Operator<T>& f_inverse) {
  const Diagonal<T> d(f.diagonal(ctx));
  Vector<T> v = ones_where_coupled(ctx, f);
  for (int step = 0; step < 2; ++step) {
    v = times(ctx, f_inverse, times(ctx, d, v));
    scale(ctx, 1 / norm_max(ctx, v), v);
  }
  const T energy = adot(ctx, f, v, v);
  const Real<T> share = real(energy / adot(ctx, d, v, v));
  return share > 0 && is_finite(share) ? share : 0;
}

template <class T>
Operator<T> with_constants(Context& ctx, const Operator<T>& inverse, const Blocks<T>& blocks,
                           const Operator<T>& f_inverse, const SparseMatrix<T>& l) {
  Vector<T> constant = ones<T>(ctx, l.row_layout());
  const T energy = adot(ctx, blocks.b * f_inverse * blocks.e - blocks.c, constant, constant);
  // Where no pressure is pinned, the constant is a null vector, and no residual has any of it.
  if (!(real(energy / trace(ctx, l)) * static_cast<Real<T>>(l.rows()) > Real<T>(1e-4)))
    return inverse;
  Vector<T> scaled = constant.clone(ctx);
  scale(ctx, 1 / real(energy), scaled);
  return plus_rank_one(inverse, std::move(scaled), std::move(constant), true);
}

}  // namespace

template <class T>
Real<T> sign_of_trace(Context& ctx, const SparseMatrix<T>& a) {
  return real(trace(ctx, a)) < 0 ? -1 : 1;
}

template <Number T>
Complement<T>::Complement(const SchurOptions& options, const Hints<T>& hints)
    : approximation_(options.approximation),
      given_(hints.schur_complement),
      of_product_(options.complement),
      of_rough_part_(options.complement) {}

// Constraints that share an unknown make L dense.
template <Number T>
Operator<T> Complement<T>::invert(Context& ctx, Part<T>& part, const SparseMatrix<T>& matrix) {
  const bool is_dense = matrix.nnz() / matrix.rows() > matrix.rows() / 10;
  return part.build(ctx, matrix, is_dense ? PartKind::direct : PartKind::amg, {});
}

template <Number T>
Operator<T> Complement<T>::invert_given(Context& ctx, const SparseMatrix<T>& l) {
  require_layout("schur: the hint schur_complement", l.row_layout(), given_->row_layout());
  const SparseMatrix<T> given = share_matrix(*given_).clone(ctx);
  const Operator<T> inverse = invert(ctx, of_product_, given);
  return sign_of_trace(ctx, given) == sign_ ? inverse : -inverse;
}

// The first term of the sum. A C with couplings of its own, as in a porous solid, stays whole.
template <Number T>
Operator<T> Complement<T>::invert_rough_part(Context& ctx, const SparseMatrix<T>& c,
                                             const SparseMatrix<T>& product,
                                             const SparseMatrix<T>& l) {
  if (find_uncoupled_rows(ctx, sparse_of(c), true).count == c.rows())
    return invert_diagonal(ctx, l);
  const SparseMatrix<T> diagonal =
      make_matrix(identity_pattern(ctx, c.row_layout(), c.row_layout()),
                  Vector<T>(Array<T>(product.diagonal(ctx))));
  return invert(ctx, of_rough_part_, difference(ctx, sparse_of(diagonal), sparse_of(c)));
}

template <Number T>
Operator<T> Complement<T>::build(Context& ctx, const Blocks<T>& blocks,
                                 const Operator<T>& f_inverse) {
  const auto& [f, e, b, c] = blocks;
  const Diagonal<T> d_inverse(jacobi_weights(ctx, "schur", f));
  SparseMatrix<T> scaled_e = e.clone(ctx);
  scaled_e.scale_rows(ctx, d_inverse);
  const SparseMatrix<T> product = product_.multiply(ctx, sparse_of(b), sparse_of(scaled_e));
  const SparseMatrix<T> l =
      c.nnz() > 0 ? difference(ctx, sparse_of(product), sparse_of(c)) : share_matrix(product);
  sign_ = sign_of_trace(ctx, l);

  if (approximation_ == SchurApproximation::automatic && given_) return invert_given(ctx, l);
  if (approximation_ == SchurApproximation::diagonal) return invert_diagonal(ctx, l);
  Operator<T> l_inverse = invert(ctx, of_product_, l);
  if (approximation_ == SchurApproximation::product) return l_inverse;
  const auto projected = [&](const Operator<T>& middle) {
    return l_inverse * blocks.b * d_inverse * middle * scaled_e;
  };
  if (approximation_ == SchurApproximation::commutator) return projected(f) * l_inverse;

  const T sigma{share_of_mass(ctx, f, f_inverse)};
  const Operator<T> smooth_part = f.is_hermitian(ctx)
                                      ? sigma * l_inverse
                                      : shifted(projected(f - adjoint<T>(f)), sigma) * l_inverse;
  return with_constants(ctx, invert_rough_part(ctx, c, product, l) + smooth_part, blocks, f_inverse,
                        l);
}

#define INSTANTIATE(T)          \
  template class Complement<T>; \
  template Real<T> sign_of_trace(Context&, const SparseMatrix<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
