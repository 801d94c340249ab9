#include "../field_problems.hpp"
#include "ranks.hpp"

namespace {

using fr::Precond;
using support::distribute;
using support::FieldProblem;
using support::splits;
using support::world;
using Vector = fr::Vector<double>;

// The hints that lie on nodes get a split of their own.
fr::SystemHints<double> hints_on(fr::Context& ctx, const FieldProblem<double>& problem,
                                 const fr::Layout& rows) {
  fr::SystemHints<double> hints;
  for (const std::vector<double>& axis : problem.coordinates)
    hints.coordinates.push_back(distribute(fr::Layout::even(world(), std::ssize(axis)), axis));
  if (!problem.fields.empty()) hints.fields = support::own_part(rows, problem.fields);
  if (problem.gradient.rows > 0)
    hints.gradient = distribute(ctx, problem.gradient, rows, hints.coordinates.at(0).layout());
  return hints;
}

struct Outcome {
  fr::SolveResult result;
  Vector x;
};

// Solves, and then solves for other values.
std::vector<Outcome> solve_twice(fr::Context& ctx, fr::SparseMatrix<double> a,
                                 const fr::SparseMatrix<double>& changed, const Vector& b,
                                 fr::SystemHints<double> hints, const fr::SolveOptions& options) {
  fr::Solver<double> solver(a, options);
  solver.set_hints(std::move(hints));
  std::vector<Outcome> outcomes;
  for (int round = 0; round < 2; ++round) {
    Vector x(a.row_layout());
    fr::SolveResult result = solver.solve(ctx, b, x);
    outcomes.push_back({std::move(result), std::move(x)});
    a.set_values(ctx, changed.values());
  }
  return outcomes;
}

void expect_bits_of_one_process(fr::Context& ctx, const FieldProblem<double>& problem,
                                const std::string& settings,
                                const std::vector<std::vector<double>>& modes = {}) {
  SCOPED_TRACE(settings);
  const fr::SolveOptions options = fr::parse_options(settings + " rtol=1e-4");
  support::Triplets<double> changed = problem.a;
  for (std::size_t k = 0; k < changed.row.size(); ++k)
    changed.value[k] *= changed.row[k] == changed.column[k] ? 3.1 : 3;
  const std::vector<double> b = support::random_values(problem.a.rows, 1);

  fr::Context host("host", {.threads = 1});
  fr::SystemHints<double> whole_hints = problem.hints(host);
  for (const std::vector<double>& mode : modes) whole_hints.near_null_space.emplace_back(mode);
  const std::vector<Outcome> expected =
      solve_twice(host, problem.a.matrix(host), changed.matrix(host), Vector(b),
                  std::move(whole_hints), options);
  for (const fr::Layout& rows : splits(problem.a.rows)) {
    fr::SystemHints<double> hints = hints_on(ctx, problem, rows);
    for (const std::vector<double>& mode : modes)
      hints.near_null_space.push_back(distribute(rows, mode));
    const std::vector<Outcome> outcomes = solve_twice(
        ctx, distribute(ctx, problem.a, rows, rows), distribute(ctx, changed, rows, rows),
        distribute(rows, b), std::move(hints), options);
    for (std::size_t k = 0; k < outcomes.size(); ++k) {
      const fr::SolveResult& result = outcomes[k].result;
      EXPECT_TRUE(result.converged() && !result.depends_on_split);
      EXPECT_EQ(result.iterations, expected[k].result.iterations);
      EXPECT_TRUE(support::same_bits(result.levels, expected[k].result.levels));
      EXPECT_TRUE(support::is_part_of(outcomes[k].x, expected[k].x));
    }
  }
}

DEVICE_TEST(DistributedMultigrid, AggregationHasTheBitsOfOneProcess) {
  for (const Index side : {1, 30})
    expect_bits_of_one_process(ctx, {support::grid<double>(side, 1e-3)},
                               "precond=amg amg.coarsest_rows=20");
}

// It has a second level that is not gathered.
TEST(DistributedMultigrid, ALargeHierarchyHasTheBitsOfOneProcess) {
  fr::Context ctx("host");
  for (const std::string kind : {"aggregation", "classical"})
    expect_bits_of_one_process(ctx, support::transport<double>(150, 1, 0),
                               "precond=amg amg.coarsening=" + kind);
}

DEVICE_TEST(DistributedMultigrid, ClassicalCoarseningHasTheBitsOfOneProcess) {
  expect_bits_of_one_process(ctx, support::transport<double>(24, 1e-3, 0), "precond=amg");
  expect_bits_of_one_process(ctx, support::transport<double>(24, 1, 50), "precond=amg");
  expect_bits_of_one_process(ctx, {over_uneven_volumes(support::transport<double>(24, 1, 0).a)},
                             "precond=amg");
}

DEVICE_TEST(DistributedMultigrid, NodesMayBeCutByTheSplit) {
  FieldProblem<double> beam = support::truss<double>(30, 8);
  expect_bits_of_one_process(ctx, beam, "precond=amg amg.precision=single");
  std::vector<std::vector<double>> modes(3);
  for (std::size_t node = 0; node < beam.coordinates[0].size(); ++node) {
    modes[0].insert(modes[0].end(), {1, 0});
    modes[1].insert(modes[1].end(), {0, 1});
    modes[2].insert(modes[2].end(), {-beam.coordinates[1][node], beam.coordinates[0][node]});
  }
  expect_bits_of_one_process(ctx, {beam.a}, "precond=amg block_size=2", modes);
}

DEVICE_TEST(DistributedMultigrid, DenseLinesAndBlockSystemsHaveTheBitsOfOneProcess) {
  expect_bits_of_one_process(
      ctx, {with_dense_line(support::transport<double>(50, 1, 0).a, true, true)}, "precond=amg");
  expect_bits_of_one_process(ctx, support::flow<double>(14, {.speed = 1}), "precond=schur");
  expect_bits_of_one_process(ctx, support::eddy_currents<double>(19, 0.1), "precond=ams");
}

}  // namespace
