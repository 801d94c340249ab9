#include "outcome.hpp"

#include <algorithm>

#include "report.hpp"

namespace cli {
namespace {

namespace fr = ferrule;
using fr::Index;

const char* explanation(fr::Reason reason) {
  switch (reason) {
    case fr::Reason::iteration_limit:
      return "it reached --max-iterations";
    case fr::Reason::stagnation:
      return "the residual stopped falling";
    case fr::Reason::divergence:
      return "the residual grew without bound";
    case fr::Reason::breakdown:
      return "the method would divide by zero; the matrix may be singular";
    case fr::Reason::indefinite:
      return "the matrix or the preconditioner is not definite, as this method needs";
    case fr::Reason::not_finite:
      return "a number overflowed or became NaN";
    case fr::Reason::inconsistent:
      return "b does not sum to zero, so x is the least-squares solution";
    default:
      return "it was stopped";
  }
}

Record fields_of(const fr::FactorReport& factors) {
  if (factors.kind.empty()) return {};
  return {{"kind", factors.kind},
          {"entries", factors.entries},
          {"flops", factors.flops},
          {"bytes", factors.bytes},
          {"positive_eigenvalues", factors.positive_eigenvalues},
          {"negative_eigenvalues", factors.negative_eigenvalues},
          {"zero_pivots", factors.zero_pivots},
          {"delayed_pivots", factors.delayed_pivots},
          {"condition", factors.condition},
          {"analysis_seconds", factors.analysis_seconds},
          {"factor_seconds", factors.factor_seconds}};
}

void print_steps(const fr::SolveResult& result) {
  for (std::size_t k = 0; k + 1 < result.attempts.size(); ++k) {
    const fr::Attempt& attempt = result.attempts[k];
    const fr::AttemptChoice& choice = result.choices[k];
    print_line("tried", format_text("{}: {} after {} iterations, preconditioner {}",
                                    to_string(attempt.method), to_string(attempt.reason),
                                    attempt.iterations, to_string(choice.precond)));
    if (!choice.why.empty()) print_line("because", choice.why);
  }
  print_line("method", format_text("{}, preconditioner {}", to_string(result.method),
                                   to_string(result.precond)));
  if (!result.choices.empty() && !result.choices.back().why.empty())
    print_line("because", result.choices.back().why);
}

}  // namespace

const fr::SolveResult& Outcome::worst() const {
  return *std::ranges::max_element(columns, {}, [](const fr::SolveResult& result) {
    return std::pair(!result.converged(), result.relative_residual);
  });
}

void print_as_json(const Source& source, const fr::Device& device, const Outcome& outcome) {
  const fr::SolveResult& result = outcome.worst();
  std::vector<Record> attempts;
  attempts.reserve(result.attempts.size());
  for (std::size_t k = 0; k < result.attempts.size(); ++k) {
    const fr::Attempt& attempt = result.attempts[k];
    const fr::AttemptChoice& choice = result.choices[k];
    attempts.push_back({{"method", std::string(to_string(attempt.method))},
                        {"reason", std::string(to_string(attempt.reason))},
                        {"iterations", attempt.iterations},
                        {"precond", std::string(to_string(choice.precond))},
                        {"why", choice.why}});
  }
  std::vector<Record> columns;
  columns.reserve(outcome.columns.size());
  for (const fr::SolveResult& column : outcome.columns) {
    columns.push_back({{"converged", column.converged()},
                       {"reason", std::string(to_string(column.reason))},
                       {"iterations", column.iterations},
                       {"residual", column.residual},
                       {"relative_residual", column.relative_residual}});
  }
  std::vector<Record> levels;
  levels.reserve(result.levels.size());
  for (const fr::MultigridLevel& level : result.levels)
    levels.push_back({{"rows", level.rows}, {"nnz", level.nnz}});
  print_json(Record{{"matrix", source.name()},
                    {"rows", outcome.rows},
                    {"nnz", outcome.nnz},
                    {"rhs", outcome.rhs},
                    {"device", device.name()},
                    {"ranks", Index{outcome.ranks}},
                    {"method", std::string(to_string(result.method))},
                    {"precond", std::string(to_string(result.precond))},
                    {"converged", result.converged()},
                    {"reason", std::string(to_string(result.reason))},
                    {"message", result.message},
                    {"iterations", result.iterations},
                    {"residual", result.residual},
                    {"relative_residual", result.relative_residual},
                    {"setup_seconds", result.setup_seconds},
                    {"solve_seconds", result.solve_seconds},
                    {"attempts", attempts},
                    {"levels", levels},
                    {"depends_on_split", result.depends_on_split},
                    {"operator_complexity", result.operator_complexity()},
                    {"history", result.history},
                    {"options", option_values(result.options)},
                    {"system", outcome.system},
                    {"backward_error", result.backward_error},
                    {"factors", fields_of(result.factors)},
                    {"columns", columns},
                    {"read_seconds", outcome.read_seconds},
                    {"startup_seconds", outcome.startup_seconds}});
}

void print_as_text(const Source& source, const fr::Device& device, const Outcome& outcome) {
  const fr::SolveResult& result = outcome.worst();
  print_line("matrix",
             format_text("{}: {} rows, {} entries", source.name(), outcome.rows, outcome.nnz));
  if (outcome.system != "A") print_line("system", outcome.system + "*x = b");
  print_line("b", outcome.rhs);
  print_line("device", format_text("{}: {}", device.name(), device.description()));
  if (outcome.ranks > 1) {
    print_line("ranks", format_text("{}; the device above is the first one's", outcome.ranks));
  }
  for (std::size_t k = 0; outcome.columns.size() > 1 && k < outcome.columns.size(); ++k) {
    const fr::SolveResult& column = outcome.columns[k];
    print_line(format_text("column {}", k),
               format_text("{} after {} iterations, residual {:.3e}{}", to_string(column.reason),
                           column.iterations, column.relative_residual,
                           &column == &result ? ": the worst, which the rest is about" : ""));
  }
  print_steps(result);
  for (std::size_t k = 0; k < result.levels.size(); ++k) {
    print_line(format_text("level {}", k),
               format_text("{} rows, {} entries", result.levels[k].rows, result.levels[k].nnz));
  }
  if (!result.levels.empty())
    print_line("complexity", format_text("{:.2f}", result.operator_complexity()));
  if (const fr::FactorReport& factors = result.factors; !factors.kind.empty()) {
    print_line("factors", format_text("{}, {} entries, {:.2e} flops", factors.kind, factors.entries,
                                      factors.flops));
    if (factors.kind == "ldl") {
      print_line("inertia",
                 format_text("{} positive, {} negative, {} zero", factors.positive_eigenvalues,
                             factors.negative_eigenvalues, factors.zero_pivots));
    }
    if (factors.condition > 0) print_line("condition", format_text("{:.1e}", factors.condition));
  }
  if (result.depends_on_split) {
    print_line(
        "note",
        "the preconditioner works on each rank's own block, so the result depends on the split");
  }
  for (std::size_t k = 0; k < result.history.size(); ++k) {
    print_line(format_text("after {}", k), format_text("{:.3e}", result.history[k]));
  }
  print_line("result", result.converged()
                           ? format_text("converged in {} iterations", result.iterations)
                           : format_text("NOT converged after {} iterations ({}): {}",
                                         result.iterations, to_string(result.reason),
                                         result.message.empty() ? explanation(result.reason)
                                                                : result.message));
  if (result.converged() && !result.message.empty()) print_line("note", result.message);
  print_line("residual",
             format_text("{:.3e} relative to b, recomputed from x", result.relative_residual));
  print_line(
      "time",
      format_text(
          "set-up {:.3f} ms, solve {:.3f} ms, after reading {:.3f} ms and start-up {:.3f} ms",
          1e3 * result.setup_seconds, 1e3 * result.solve_seconds, 1e3 * outcome.read_seconds,
          1e3 * outcome.startup_seconds));
}

}  // namespace cli
