// -ksp_type ferrule: the whole solve, with Ferrule's policy. Its PC is always of our type.

#include <petsc/private/kspimpl.h>

#include "errors.hpp"
#include "runtime/collectives.hpp"
#include "runtime/format_text.hpp"
#include "system.hpp"

namespace ferrule::petsc {
namespace {

using detail::format_text;

KSPConvergedReason reason_of(KSP ksp, const SolveResult& result) {
  switch (result.reason) {
    case Reason::converged:
      return result.residual <= ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
    case Reason::iteration_limit:
      return ksp->normtype == KSP_NORM_NONE ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
    case Reason::divergence:
      return KSP_DIVERGED_DTOL;
    case Reason::indefinite:
      return KSP_DIVERGED_INDEFINITE_MAT;
    case Reason::not_finite:
      return KSP_DIVERGED_NANORINF;
    case Reason::stopped:
      return ksp->reason;
    default:
      return KSP_DIVERGED_BREAKDOWN;
  }
}

double first_residual(KSP ksp) {
  Vec residual = nullptr;
  PetscReal norm = 0;
  check(KSPBuildResidual(ksp, nullptr, nullptr, &residual));
  check(VecNorm(residual, NORM_2, &norm));
  check(VecDestroy(&residual));
  return norm;
}

class WholeSolve {
 public:
  explicit WholeSolve(KSP ksp) : ksp_(ksp) {}

  // The KSP's PC, which it first makes one of ours.
  System& own_system();
  void read_options();

  void solve();
  Vec current_solution(Vec into);
  std::string describe() const;

 private:
  // What a `Solver` cannot change once it is made.
  struct Fixed {
    Index generation = 0;
    Index max_iterations = 0;
    bool has_constant_null_space = false;
    bool is_watched = false;
    bool has_two_matrices = false;

    bool operator==(const Fixed&) const = default;
  };

  Solver<Value>& prepare(System& system, Mat a, Mat p);
  bool has_own_test() const {
    return ksp_->converged != KSPConvergedDefault && ksp_->converged != KSPConvergedSkip;
  }
  // Returns whether to go on.
  bool report(Index iteration, double residual);

  KSP ksp_;
  // PETSc may replace the PC once the options have been read, and a program may then delete them.
  Settings settings_;
  Fixed fixed_;
  Mirror other_matrix_;
  std::optional<Solver<Value>> solver_;
  std::optional<SolveResult> result_;
  double b_norm_ = 0;
  bool is_in_monitor_ = false;
};

System& WholeSolve::own_system() {
  PC pc = nullptr;
  check(KSPGetPC(ksp_, &pc));
  if (System::of(pc) == nullptr) {
    check(PCSetType(pc, type_name));
    System::of(pc)->set(settings_);
    System::of(pc)->read_options(reinterpret_cast<PetscObject>(ksp_));
  }
  settings_ = System::of(pc)->settings();
  return *System::of(pc);
}

void WholeSolve::read_options() {
  System& system = own_system();
  system.read_options(reinterpret_cast<PetscObject>(ksp_));
  settings_ = system.settings();
}

Solver<Value>& WholeSolve::prepare(System& system, Mat a, Mat p) {
  PetscBool lags = PETSC_FALSE;
  check(PCGetReusePreconditioner(ksp_->pc, &lags));
  if (lags == PETSC_FALSE) system.follow(p);
  const bool is_watched = detail::is_true_anywhere(
      detail::group_of(system.ranks()),
      ksp_->numbermonitors > 0 || ksp_->res_hist != nullptr || has_own_test());
  const Fixed now{system.generation(), ksp_->max_it, has_constant_null_space(a), is_watched,
                  a != p || lags == PETSC_TRUE};
  const bool is_new_matrix =
      now.has_two_matrices &&
      other_matrix_.follow(system.ctx(), system.ranks(), a) == Mirror::Change::pattern;
  SolveOptions options = system.options({.rtol = ksp_->rtol,
                                         .atol = ksp_->abstol,
                                         .max_iterations = ksp_->max_it,
                                         .constant_null_space = now.has_constant_null_space});
  if (now.has_two_matrices) (void)system.preconditioner();
  if (solver_ && now == fixed_ && !is_new_matrix) {
    solver_->set_tolerance(options.rtol, options.atol);
    return *solver_;
  }
  if (now.is_watched) {
    options.monitor = [this](Index iteration, double relative) {
      is_in_monitor_ = true;
      const bool goes_on = report(iteration, relative * b_norm_);
      is_in_monitor_ = false;
      return goes_on;
    };
  }
  solver_.reset();
  fixed_ = now;
  if (now.has_two_matrices) {
    options.precond = Precond::automatic;
    options.precond_options.clear();
    return solver_.emplace(other_matrix_.get(), system.preconditioner(), options);
  }
  Solver<Value> made(system.matrix(), options);
  made.set_hints(system.hints());
  return solver_.emplace(std::move(made));
}

bool WholeSolve::report(Index iteration, double residual) {
  ksp_->its = static_cast<PetscInt>(iteration);
  ksp_->rnorm = static_cast<PetscReal>(residual);
  check(KSPLogResidualHistory(ksp_, ksp_->rnorm));
  check(KSPMonitor(ksp_, ksp_->its, ksp_->rnorm));
  if (has_own_test())
    check(ksp_->converged(ksp_, ksp_->its, ksp_->rnorm, &ksp_->reason, ksp_->cnvP));
  return ksp_->reason == KSP_CONVERGED_ITERATING;
}

void WholeSolve::solve() {
  System& system = own_system();
  Mat a = nullptr;
  Mat p = nullptr;
  check(KSPGetOperators(ksp_, &a, &p));
  Solver<Value>& solver = prepare(system, a, p);
  Context& ctx = system.ctx();
  const Operator<Value>& matrix = fixed_.has_two_matrices ? other_matrix_.get() : system.matrix();
  const Layout& layout = matrix.row_layout();
  const Vector<Value> b = from_petsc(ksp_->vec_rhs, layout);
  Vector<Value> x =
      ksp_->guess_zero == PETSC_TRUE ? Vector<Value>(layout) : from_petsc(ksp_->vec_sol, layout);

  ksp_->reason = KSP_CONVERGED_ITERATING;
  is_in_monitor_ = false;
  if (fixed_.is_watched) {
    b_norm_ = norm2(ctx, b);
    if (!report(0, first_residual(ksp_))) return;
  }
  result_ = solver.solve_oriented(
      ctx, b, x,
      ksp_->transpose_solve == PETSC_TRUE ? Orientation::transposed : Orientation::plain);
  to_petsc(x, ksp_->vec_sol);
  MatNullSpace null_space = nullptr;
  check(ksp_->transpose_solve == PETSC_TRUE ? MatGetTransposeNullSpace(a, &null_space)
                                            : MatGetNullSpace(a, &null_space));
  if (null_space != nullptr) check(MatNullSpaceRemove(null_space, ksp_->vec_sol));
  ksp_->its = static_cast<PetscInt>(result_->iterations);
  ksp_->rnorm = static_cast<PetscReal>(result_->residual);
  ksp_->reason = reason_of(ksp_, *result_);
}

Vec WholeSolve::current_solution(Vec into) {
  if (!is_in_monitor_) {
    if (into != nullptr) check(VecCopy(ksp_->vec_sol, into));
    return into != nullptr ? into : ksp_->vec_sol;
  }
  Vec target = into != nullptr ? into : ksp_->vec_sol;
  to_petsc(solver_->current_solution(own_system().ctx()), target);
  return target;
}

std::string WholeSolve::describe() const {
  if (!result_) return "";
  std::string text;
  for (std::size_t k = 0; k < result_->attempts.size(); ++k) {
    const Attempt& attempt = result_->attempts[k];
    const AttemptChoice& choice = result_->choices[k];
    text +=
        format_text("step {}: {} with {}, {} iterations, {}{}{}\n", k + 1,
                    to_string(attempt.method), to_string(choice.precond), attempt.iterations,
                    to_string(attempt.reason), choice.why.empty() ? "" : "; because ", choice.why);
  }
  return text + describe_set_up(result_->levels, result_->factors) +
         format_text("set-up {:.3f} s, solve {:.3f} s\n", result_->setup_seconds,
                     result_->solve_seconds) +
         result_->message;
}

WholeSolve& solve_of(KSP ksp) { return *static_cast<WholeSolve*>(ksp->data); }

}  // namespace

PetscErrorCode create_ksp(KSP created) {
  return guarded("KSPCreate_Ferrule", [&] {
    // The norm is always that of the residual itself, whichever a program asks for.
    for (const PCSide side : {PC_LEFT, PC_RIGHT}) {
      for (const KSPNormType norm : {KSP_NORM_NONE, KSP_NORM_PRECONDITIONED, KSP_NORM_NATURAL})
        check(KSPSetSupportedNorm(created, norm, side, 1));
      check(
          KSPSetSupportedNorm(created, KSP_NORM_UNPRECONDITIONED, side, side == PC_RIGHT ? 3 : 2));
    }
    auto whole = std::make_unique<WholeSolve>(created);
    whole->own_system();
    created->data = whole.release();
    // The type of the second argument differs between PETSc's releases.
    created->ops->setfromoptions = [](KSP ksp, auto /*items*/) {
      return guarded("KSPSetFromOptions_Ferrule", [&] { solve_of(ksp).read_options(); });
    };
    created->ops->setup = [](KSP ksp) {
      return guarded("KSPSetUp_Ferrule", [&] { solve_of(ksp).own_system(); });
    };
    created->ops->solve = [](KSP ksp) {
      return guarded("KSPSolve_Ferrule", [&] { solve_of(ksp).solve(); });
    };
    created->ops->buildsolution = [](KSP ksp, Vec into, Vec* solution) {
      return guarded("KSPBuildSolution_Ferrule", [&] {
        Vec built = solve_of(ksp).current_solution(into);
        if (solution != nullptr) *solution = built;
      });
    };
    created->ops->buildresidual = [](KSP ksp, Vec work, Vec into, Vec* residual) {
      return guarded("KSPBuildResidual_Ferrule", [&] {
        Mat a = nullptr;
        check(KSPGetOperators(ksp, &a, nullptr));
        check(KSP_MatMult(ksp, a, solve_of(ksp).current_solution(work), into));
        check(VecAYPX(into, -1, ksp->vec_rhs));
        if (residual != nullptr) *residual = into;
      });
    };
    created->ops->view = [](KSP ksp, PetscViewer viewer) {
      return guarded("KSPView_Ferrule", [&] { view_text(viewer, solve_of(ksp).describe()); });
    };
    created->ops->destroy = [](KSP ksp) {
      delete static_cast<WholeSolve*>(std::exchange(ksp->data, nullptr));
      return PetscErrorCode{};
    };
  });
}

}  // namespace ferrule::petsc

// PETSc calls this when it loads libferrule_petsc.so.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PetscErrorCode PetscDLLibraryRegister_ferrule_petsc() {
  using namespace ferrule::petsc;  // NOLINT(google-build-using-namespace)
  return guarded("PetscDLLibraryRegister_ferrule_petsc", [] {
    check(PCRegister(type_name, create_pc));
    check(KSPRegister(type_name, create_ksp));
  });
}
