// The gradient often lacks the nodes of the boundary. An edge then has only one end, and its
// direction must be inferred.

#include "precond/ams/edges.hpp"

#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "precond/jacobi.hpp"

namespace ferrule::detail {
namespace {

using Reals = Vector<double>;

template <class T>
struct SplitEntry {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index entry, Span<const T> gradient, Span<double> signs,
                                 Span<double> ends) const {
    const double value = real(gradient[entry]);
    signs[entry] = value > 0 ? 1 : value < 0 ? -1 : 0;
    ends[entry] = value != 0 ? 1 : 0;
  }
};

// The gradient's entry is the edge's unit.
template <class T>
struct HalveEdge {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index edge, const PatternView& pattern, Span<const T> gradient,
                                 Span<const double> extents, Span<T> values) const {
    for (Index entry = pattern.begin(edge); entry < pattern.end(edge); ++entry)
      values[entry] = T{static_cast<Real<T>>(extents[edge] / 2) * modulus(gradient[entry])};
  }
};

class Edges {
 public:
  Edges(Context& ctx, SparseMatrix<double> signs, SparseMatrix<double> ends)
      : signs_(std::move(signs)),
        ends_(std::move(ends)),
        lone_sign_(times(ctx, signs_, ones<double>(ctx, signs_.column_layout()))) {
    if (norm_max(ctx, times(ctx, ends_, ones<double>(ctx, ends_.column_layout()))) > 2 ||
        norm_max(ctx, lone_sign_.entries()) > 1) {
      throw UsageError(
          "ams: a row of the gradient must have at most two entries, of opposite signs");
    }
  }

  // The edges at a node are taken to sum to zero, as they do on a regular mesh.
  Reals extents_from_nodes(Context& ctx, const Reals& x) const {
    Reals extents = times(ctx, signs_ - lone_sign_ * ends_, x);
    const Operator<double> is_lone = lone_sign_ * lone_sign_;
    axpy(ctx, -1,
         times(ctx, is_lone * signs_ * over_count(ctx, is_lone) * adjoint<double>(signs_), extents),
         extents);
    return extents;
  }

  // A node is taken to lie at the mean of its edges' midpoints.
  Reals extents_from_midpoints(Context& ctx, const Reals& midpoints) const {
    const Operator<double> all = identity<double>(signs_.row_layout());
    const Operator<double> to_nodes = over_count(ctx, all) * adjoint<double>(ends_);
    return times(ctx, (all + lone_sign_ * lone_sign_) * (signs_ * to_nodes - lone_sign_),
                 midpoints);
  }

 private:
  // Divides by the number of such edges at each node.
  Operator<double> over_count(Context& ctx, const Operator<double>& is_counted) const {
    const Diagonal<double> counts(
        times(ctx, adjoint<double>(ends_) * is_counted, ones<double>(ctx, ends_.row_layout())));
    return Diagonal<double>(jacobi_weights<double>(ctx, "ams", counts));
  }

  SparseMatrix<double> signs_;
  SparseMatrix<double> ends_;
  Diagonal<double> lone_sign_;  // zero for an edge with both ends
};

}  // namespace

template <class T>
std::vector<SparseMatrix<T>> edge_interpolations(Context& ctx, const SparseMap<T>& gradient,
                                                 const std::vector<Vector<double>>& coordinates) {
  const std::shared_ptr<const Pattern>& pattern = gradient.pattern();
  Reals signs(pattern->nnz());
  Reals ends(pattern->nnz());
  for_each(ctx, {signs.size(), "ams: ends"}, read(gradient.values()), write(signs), write(ends),
           SplitEntry<T>{});
  const Edges edges(ctx, make_matrix(pattern, std::move(signs)),
                    make_matrix(pattern, std::move(ends)));
  const Layout& nodes = gradient.column_layout();
  std::vector<SparseMatrix<T>> interpolations;
  for (const Reals& axis : coordinates) {
    const Reals extents =
        axis.layout().global_size() == nodes.global_size()
            ? edges.extents_from_nodes(
                  ctx, Reals(nodes, redistribute<double>(ctx, axis, axis.layout(), nodes)))
            : edges.extents_from_midpoints(ctx, axis);
    const double longest = norm_max(ctx, extents);
    if (!is_finite(longest)) throw UsageError("ams: a coordinate is not finite");
    if (longest == 0) continue;
    Vector<T> values(pattern->nnz());
    for_each(ctx, {pattern->rows, "ams: interpolation"}, pattern->view(), read(gradient.values()),
             read(extents), write(values), HalveEdge<T>{});
    interpolations.push_back(make_matrix(pattern, std::move(values)));
  }
  return interpolations;
}

#define INSTANTIATE(T)                                                                     \
  template std::vector<SparseMatrix<T>> edge_interpolations(Context&, const SparseMap<T>&, \
                                                            const std::vector<Vector<double>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
