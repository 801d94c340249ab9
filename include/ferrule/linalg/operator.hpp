#pragma once

#include <ferrule/linalg/multi_vector.hpp>
#include <functional>
#include <memory>
#include <optional>

namespace ferrule {

template <Number T>
class Operator;

namespace detail {

template <Number T>
class LinearMap;

template <class T>
LinearMap<T>& map_of(const Operator<T>& a) {
  return a.map();
}

}  // namespace detail

/// The properties of an operator that a solver asks for. A user's function declares its own. New
/// fields are only ever appended.
struct OperatorTraits {
  /// Whether it equals its adjoint. This lets `solve` choose CG or MINRES by itself.
  bool hermitian = false;
  /// Whether it may be recorded in a graph: it only launches kernels, and the same ones at every
  /// call.
  bool recordable = false;
  /// False for an inner Krylov method, for example. As a preconditioner it then needs GMRES.
  bool linear = true;
  /// Whether another number of ranks or another split could give other bits.
  bool depends_on_split = false;
};
/// Another name for them.
using OperatorOptions = OperatorTraits;

/// Any linear map: a `SparseMatrix`, a `Diagonal`, or a function. Copies share one map, and one
/// made from a matrix keeps it alive and sees its new values.
template <Number T>
class Operator {
 public:
  /// Sets y = A·x, writing every element of y.
  using Function = std::function<void(Context&, const Vector<T>& x, Vector<T>& y)>;

  /// An operator in one process.
  Operator(Index rows, Index cols, Function apply, const OperatorTraits& traits = {})
      : Operator(Layout(rows), Layout(cols), std::move(apply), traits) {}
  /// An operator over several ranks, each of which calls the function with its part of x and y.
  Operator(const Layout& rows, const Layout& cols, Function apply,
           const OperatorTraits& traits = {});
  /// A square operator with a known diagonal, which Jacobi and Chebyshev need.
  Operator(Vector<T> diagonal, Function apply, const OperatorTraits& traits = {});

  /// The layouts of y and of x.
  const Layout& row_layout() const;
  const Layout& column_layout() const;
  /// Their global sizes.
  Index rows() const { return row_layout().global_size(); }
  Index cols() const { return column_layout().global_size(); }

  /// y = A·x. They must be different vectors.
  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) const;
  /// The same for each column, with the same bits. A matrix is read once for many columns.
  void apply_columns(Context& ctx, const MultiVector<T>& x, MultiVector<T>& y) const;
  /// y = Aᴴ·x. A sparse matrix builds and keeps its adjoint at the first call. A function must be
  /// Hermitian, or have been given its adjoint.
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) const;

  /// A copy of the diagonal, if the operator knows it.
  std::optional<Vector<T>> diagonal(Context& ctx) const;
  /// For a matrix, this looks at the entries and waits.
  OperatorTraits traits(Context& ctx) const;

  // These are for an operator that was made from a function, and reach all its copies.

  /// Gives the function that sets y = Aᴴ·x.
  void set_adjoint(Function apply_adjoint);
  /// Says that the function now computes something else. Solvers then renew their set-up, and
  /// graphs record it again.
  void mark_changed();
  /// The same, with its new diagonal.
  void mark_changed(Vector<T> diagonal);

  explicit Operator(std::shared_ptr<detail::LinearMap<T>> map) : map_(std::move(map)) {}

 private:
  template <class U>
  friend detail::LinearMap<U>& detail::map_of(const Operator<U>& a);

  detail::LinearMap<T>& map() const;
  std::shared_ptr<detail::LinearMap<T>> map_;
};

// For a diagonal or a sparse matrix, each of these is one pass with no temporary vector.

/// yᴴAx
template <class T>
T adot(Context& ctx, const detail::Given<Operator<T>>& a, const Vector<T>& x, const Vector<T>& y);
template <class T>
void adot(Context& ctx, const detail::Given<Operator<T>>& a, const Vector<T>& x, const Vector<T>& y,
          Scalar<T>& result);

/// The real part of xᴴAx.
template <class T>
Real<T> anorm_squared(Context& ctx, const detail::Given<Operator<T>>& a, const Vector<T>& x);
template <class T>
void anorm_squared(Context& ctx, const detail::Given<Operator<T>>& a, const Vector<T>& x,
                   Scalar<Real<T>>& result);

/// √(xᴴAx). If xᴴAx is negative, the first form throws `UsageError`, and the second fails its
/// kernel.
template <class T>
Real<T> anorm(Context& ctx, const detail::Given<Operator<T>>& a, const Vector<T>& x);
template <class T>
void anorm(Context& ctx, const detail::Given<Operator<T>>& a, const Vector<T>& x,
           Scalar<Real<T>>& result);

}  // namespace ferrule
