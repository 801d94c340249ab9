#include "solve/for_other_solvers.hpp"

#include "linalg/number_types.hpp"
#include "runtime/format_text.hpp"
#include "solve/first_choices.hpp"
#include "solve/options.hpp"
#include "solve/work_model.hpp"

namespace ferrule::detail {
namespace {

// Under this, factors cost less than multigrid's set-up.
constexpr Index most_tiny_rows = 2000;
// Some seconds on one core.
constexpr double most_lone_flops = 1e11;

template <class T>
Precond strongest_affordable(Context& ctx, const Operator<T>& a, const SolveOptions& options,
                             const Hints<T>& hints) {
  const SparseMap<T>* matrix = map_of(a).as_sparse();
  if (matrix == nullptr) return Precond::automatic;
  if (a.rows() <= most_tiny_rows) return Precond::direct;
  Problem<T> problem(ctx, a, options, {});
  const Outlook outlook = outlook_for(ctx, problem, hints);
  if (outlook.precond != Precond::none) return outlook.precond;
  const bool is_hermitian = problem.is_hermitian(ctx);
  if (global_nnz(*matrix->pattern()) <= most_gathered_entries) {
    const PreconditionerKind& kind = kind_of(Precond::direct);
    const auto builder = kind.make_builder(kind.options_from(options.precond_options), hints);
    const FactorSize size =
        static_cast<FactorBuilder<T>&>(*builder).guess_size(ctx, a, is_hermitian);
    if (size.flops <= most_lone_flops) return Precond::direct;
  }
  return is_hermitian && problem.may_be_definite(ctx) ? Precond::amg : Precond::ilu;
}

}  // namespace

template <class T>
Preconditioner<T> make_lone_preconditioner(Context& ctx, const Operator<T>& a, SolveOptions options,
                                           SystemHints<T> hints) {
  if (options.precond == Precond::automatic) {
    on_ranks_of(a, [&] {
      require_square("a preconditioner", a);
      Hints<T> checked{options.block_size};
      checked.set(a.row_layout(), clone_hints(ctx, hints));
      options.precond = strongest_affordable(ctx, a, options, checked);
    });
  }
  for (const OptionInfo& option : option_table()) {
    if (option.key.ends_with(".precision")) options.precond_options.emplace(option.key, "full");
  }
  return make_preconditioner(ctx, a, options, std::move(hints));
}

template <class T>
SystemHints<T> clone_hints(Context& ctx, const SystemHints<T>& hints) {
  SystemHints<T> copy{{}, {}, hints.fields, hints.gradient, hints.schur_complement};
  for (const Vector<T>& vector : hints.near_null_space)
    copy.near_null_space.push_back(vector.clone(ctx));
  for (const Vector<double>& axis : hints.coordinates) copy.coordinates.push_back(axis.clone(ctx));
  return copy;
}

std::vector<Vector<double>> split_into_axes(const Layout& points, int axes,
                                            const double* coordinates) {
  std::vector<Vector<double>> all;
  for (int axis = 0; axis < axes; ++axis) {
    std::vector<double> along(points.local_size());
    for (Index k = 0; k < points.local_size(); ++k) along[k] = coordinates[k * axes + axis];
    all.emplace_back(points, std::move(along));
  }
  return all;
}

std::string describe_failure(const SolveResult& result) {
  return format_text("not converged after {} iterations ({}), at a relative residual of {:.1e}{}{}",
                     result.iterations, to_string(result.reason), result.relative_residual,
                     result.message.empty() ? "" : ": ", result.message);
}

#define INSTANTIATE(T)                                                                            \
  template Preconditioner<T> make_lone_preconditioner(Context&, const Operator<T>&, SolveOptions, \
                                                      SystemHints<T>);                            \
  template SystemHints<T> clone_hints(Context&, const SystemHints<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
