// The auxiliary spaces of Hiptmair and Xu (2007). Between two smoothings on the edges, it adds
// corrections from gradients and from each component of a vector field, all of which live on the
// nodes and suit multigrid.

#include <cmath>
#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/matrix_product.hpp"
#include "precond/ams/edges.hpp"
#include "precond/multigrid/cycle.hpp"
#include "precond/normal_form.hpp"
#include "precond/part.hpp"

namespace ferrule {
namespace detail {
namespace {

template <class T>
struct RaiseDiagonal {
  using IsScalarCode = void;
  Real<T> factor;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<T> values) const {
    if (const Index entry = pattern.find(row, row); entry >= 0) values[entry] *= factor;
  }
};

// Where nothing conducts, A annihilates gradients, and only rounding would be left of them.
template <class T>
SparseMatrix<T> regularised(Context& ctx, const SparseMap<T>& a) {
  const Real<T> root = std::sqrt(Limits<Real<T>>::epsilon);
  Vector<T> values = a.values().clone(ctx);
  for_each(ctx, {a.rows(), "ams: regularise"}, a.pattern()->view(), update(values),
           RaiseDiagonal<T>{1 + root * std::sqrt(root)});
  return make_matrix(a.pattern(), std::move(values));
}

template <class T>
class AmsBuilder final : public Builder<T> {
 public:
  AmsBuilder(const AmsOptions& options, const Hints<T>& hints) : options_(options), hints_(hints) {}

  Operator<T> build(Context& ctx, const Operator<T>& given, PreconditionerReport& report) override {
    require_sparse("ams", given);
    const NormalForm<T> normal(ctx, given, false);
    if (spaces_.empty()) make_spaces(ctx);
    if (std::exchange(was_self_adjoint_, normal.is_self_adjoint()) != normal.is_self_adjoint()) {
      for (Space& space : spaces_) space.inverse = Part<T>({.amg = options_.amg});
    }
    const SparseMatrix<T> a = regularised(ctx, sparse_of(normal.matrix()));
    std::optional<Operator<T>> corrections;
    for (Space& space : spaces_) {
      const Operator<T> correction = correction_from(ctx, space, sparse_of(a));
      corrections = corrections ? *corrections + correction : correction;
    }
    report.levels = spaces_.front().inverse.report().levels;

    const Operator<T> unchanged = identity<T>(a.row_layout());
    std::vector<CycleLevel<T>> levels{
        {.smoother = make_smoother(ctx, normal.matrix(), options_.smoother, was_self_adjoint_),
         .restrictor = unchanged,
         .prolongator = unchanged},
        {.inverse = corrections}};
    return normal.for_original(make_operator<Cycle<T>>(a.row_layout(), std::move(levels),
                                                       normal.matrix().is_hermitian(ctx)));
  }

  bool applies_operator() const override { return true; }

 private:
  struct Space {
    SparseMatrix<T> to_edges;
    Part<T> inverse;
  };

  void make_spaces(Context& ctx) {
    if (!hints_.gradient) throw UsageError("ams needs the hints gradient and coordinates");
    SparseMatrix<T> gradient = share_matrix(*hints_.gradient).clone(ctx);
    std::vector<SparseMatrix<T>> components =
        edge_interpolations(ctx, sparse_of(gradient), *hints_.coordinates);
    spaces_.push_back({std::move(gradient), Part<T>({.amg = options_.amg})});
    for (SparseMatrix<T>& component : components)
      spaces_.push_back({std::move(component), Part<T>({.amg = options_.amg})});
  }

  // All spaces have one pattern, and so share the products.
  Operator<T> correction_from(Context& ctx, Space& space, const SparseMap<T>& a) {
    SparseMap<T>& p = sparse_of(space.to_edges);
    const SparseMap<T>& r = *p.adjoint(ctx);
    const Vector<T> ap =
        ap_.multiply<T>(ctx, {*a.pattern(), a.values()}, {*p.pattern(), p.values()});
    Vector<T> rap = rap_.multiply<T>(ctx, {*r.pattern(), r.values()}, {*ap_.pattern(), ap});
    const Operator<T> inverse =
        space.inverse.build(ctx, make_matrix(rap_.pattern(), std::move(rap)), PartKind::amg,
                            {.is_self_adjoint = was_self_adjoint_});
    return space.to_edges * inverse * adjoint<T>(space.to_edges);
  }

  AmsOptions options_;
  Hints<T> hints_;
  std::vector<Space> spaces_;
  bool was_self_adjoint_ = true;
  MatrixProduct ap_{MatrixProduct::Columns::any_order};
  MatrixProduct rap_;
};

void describe(OptionList& list, AmsOptions& options) {
  list.nest("smoother", [&] { describe_polynomial(list, options.smoother); });
  list.nest("amg", [&] { describe_amg(list, options.amg); });
}

}  // namespace

PreconditionerKind ams_kind() { return make_kind<AmsBuilder>("ams", describe); }

}  // namespace detail

template <class T>
Preconditioner<T> ams(Context& ctx, const Operator<T>& a, const AmsOptions& options,
                      detail::Given<SystemHints<T>> hints) {
  return detail::set_up_with_hints(ctx, a, detail::ams_kind(), &options, std::move(hints));
}

#define INSTANTIATE(T) \
  template Preconditioner<T> ams(Context&, const Operator<T>&, const AmsOptions&, SystemHints<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
