#include "solve/options.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <ferrule/runtime/error.hpp>

namespace ferrule {
namespace {

template <class Value>
void require_between(const char* option, Value value, Value least, Value most) {
  if (value >= least && value <= most) return;
  throw UsageError(fmt::format("{} is {}, but must be from {} to {}", option, value, least, most));
}

void require_tolerance(const char* option, double value) {
  if (value >= 0 && std::isfinite(value)) return;
  throw UsageError(fmt::format("{} is {}, but must be finite and not negative", option, value));
}

}  // namespace

const char* to_string(Method method) {
  constexpr std::array names{"auto", "cg", "minres", "bicgstab", "gmres"};
  return names.at(static_cast<std::size_t>(method));
}

const char* to_string(Precond precond) {
  constexpr std::array names{"auto", "none", "jacobi", "block-jacobi", "chebyshev", "amg", "user"};
  return names.at(static_cast<std::size_t>(precond));
}

const char* to_string(Reason reason) {
  constexpr std::array names{"converged",  "iteration-limit", "stagnation",
                             "divergence", "breakdown",       "indefinite",
                             "not-finite", "inconsistent",    "stopped"};
  return names.at(static_cast<std::size_t>(reason));
}

double SolveResult::operator_complexity() const {
  Index total = 0;
  for (const MultigridLevel& level : levels) total += level.nnz;
  return total == 0 ? 1 : static_cast<double>(total) / static_cast<double>(levels.front().nnz);
}

void detail::validate(const SolveOptions& options, bool has_user_preconditioner) {
  require_tolerance("rtol", options.rtol);
  require_tolerance("atol", options.atol);
  require_between("max_iterations", options.max_iterations, Index{0}, no_index);
  require_between("restart", options.restart, 1, 1000);
  require_between("block_size", options.block_size, 0, max_block_size);
  require_between("monitor_interval", options.monitor_interval, 1, INT32_MAX);
  if (options.precond != Precond::automatic &&
      has_user_preconditioner != (options.precond == Precond::user)) {
    throw UsageError(has_user_preconditioner
                         ? "give a preconditioner as an operator or as an option, not both"
                         : "Precond::user needs an operator as the preconditioner");
  }
}

}  // namespace ferrule
