// What a solve with no options chooses.

#include <ferrule/ferrule.hpp>

#include "problems.hpp"

namespace {

using support::contains;
using support::random_numbers;
using support::Triplets;
using Vector = fr::Vector<double>;

fr::SolveResult solve_from_zero(fr::Context& ctx, fr::Solver<double>& solver, const Vector& b) {
  Vector x(b.size());
  return solver.solve(ctx, b, x);
}

DEVICE_TEST(Policy, FactorsOnceTheRateIsTooSlow) {
  const auto a = support::grid<double>(30, -3.1).matrix(ctx);
  const Vector b(random_numbers<double>(a.rows(), 4));
  fr::Solver<double> solver(a);
  Vector x(b.size());
  const fr::SolveResult first = solver.solve(ctx, b, x);
  EXPECT_TRUE(first.converged());
  EXPECT_EQ(first.precond, fr::Precond::direct);
  EXPECT_LT(first.iterations, 60);
  EXPECT_EQ(first.choices.front().precond, fr::Precond::jacobi);
  EXPECT_TRUE(contains(first.choices.back().why, "with jacobi"));
  EXPECT_TRUE(contains(first.message, "precond direct would save"));
  EXPECT_EQ(solve_from_zero(ctx, solver, b).iterations, 1);

  // It has the bits of `direct` alone, and another device makes the same choices.
  Vector again(b.size());
  EXPECT_EQ(solve(ctx, a, b, again, {.precond = fr::Precond::direct}).iterations, 1);
  EXPECT_TRUE(support::same_bits(again.to_host(), x.to_host()));
  fr::Context host("host", {.threads = 1});
  fr::Solver<double> on_host(a);
  EXPECT_EQ(solve_from_zero(host, on_host, b).iterations, first.iterations);

  fr::Solver<double> poor(a, fr::parse_options("direct.memory_limit=1e-6 max_iterations=100"));
  const fr::SolveResult refused = solve_from_zero(ctx, poor, b);
  EXPECT_EQ(refused.iterations, 100);
  EXPECT_TRUE(contains(refused.message, "not factored: out of memory"));
}

DEVICE_TEST(Policy, KeepsJacobiWhereThatIsQuickUntilManySolvesRepayMore) {
  const auto a = support::grid<double>(20, 0.3).matrix(ctx);
  const Vector b(random_numbers<double>(a.rows(), 5));
  fr::Solver<double> solver(a);
  const fr::SolveResult first = solve_from_zero(ctx, solver, b);
  EXPECT_EQ(first.precond, fr::Precond::jacobi);
  ASSERT_EQ(first.attempts.size(), 1);
  // Programs take an attempt apart, so it can never get another field.
  const auto& [method, reason, iterations] = first.attempts.front();
  EXPECT_TRUE(method == fr::Method::cg && reason == fr::Reason::converged);
  EXPECT_EQ(iterations, first.iterations);
  fr::SolveResult later = first;
  for (int k = 0; k < 10 && later.precond == fr::Precond::jacobi; ++k)
    later = solve_from_zero(ctx, solver, b);
  EXPECT_EQ(later.precond, fr::Precond::direct);
  EXPECT_TRUE(contains(later.choices.front().why, "solves so far"));
}

DEVICE_TEST(Policy, FactorsASmallMatrixWithZerosOnItsDiagonalAtOnce) {
  Triplets<double> triplets = support::grid<double>(12, 0.1);
  for (Index& row : triplets.row) row = (row + 30) % triplets.rows;
  fr::Solver<double> solver(triplets.matrix(ctx));
  const auto result =
      solve_from_zero(ctx, solver, Vector(random_numbers<double>(triplets.rows, 6)));
  EXPECT_TRUE(result.converged());
  EXPECT_EQ(result.iterations, 1);
  EXPECT_TRUE(contains(result.choices.front().why, "zeros on its diagonal"));
}

DEVICE_TEST(Policy, SoonGivesUpOnASingularSystemWithNoSolution) {
  // Its columns sum to zero, and b does not.
  const auto a = support::grid<double>(12, 0).matrix(ctx);
  std::vector<double> factors(a.rows());
  for (Index i = 0; i < a.rows(); ++i) factors[i] = 1 + static_cast<double>(i % 3);
  auto scaled = a.clone(ctx);
  scaled.scale_columns(ctx, fr::Diagonal<double>(Vector(factors)));
  fr::Solver<double> solver(scaled);
  const fr::SolveResult result = solve_from_zero(ctx, solver, Vector(factors));
  EXPECT_FALSE(result.converged());
  EXPECT_EQ(result.precond, fr::Precond::jacobi);
  EXPECT_LT(result.iterations, 1500);

  // Factors alone return a huge x, whose residual is all rounding.
  fr::Solver<double> factors_alone(scaled, {.precond = fr::Precond::direct});
  Vector b = support::product(ctx, scaled, Vector(random_numbers<double>(a.rows(), 8)));
  axpy(ctx, 1e-3, Vector(factors), b);
  EXPECT_TRUE(contains(solve_from_zero(ctx, factors_alone, b).message, "singular"));
}

DEVICE_TEST(Policy, KeepsSmallPivotsOnceReplacingThemHasFailed) {
  // Stiff ties between unknowns that have very different units.
  Triplets<double> triplets = support::grid<double>(12, 0.5);
  for (Index i = 0; i < triplets.rows; i += 3) {
    for (const Index k : {0, 1}) {
      triplets.add(i + k, i + k, 1e10);
      triplets.add(i + k, i + 1 - k, -1e10);
    }
  }
  std::vector<double> units(triplets.rows, 1e-8);
  for (Index i = 0; i < triplets.rows; ++i) {
    for (Index power = i * i % 17; power > 0; --power) units[i] *= 10;
  }
  auto a = triplets.matrix(ctx);
  a.scale_columns(ctx, fr::Diagonal<double>(Vector(units)));
  const Vector b(std::vector<double>(a.rows(), 1));
  for (const fr::Precond precond : {fr::Precond::automatic, fr::Precond::direct}) {
    fr::Solver<double> solver(a, {.precond = precond, .rtol = 1e-4});
    const fr::SolveResult result = solve_from_zero(ctx, solver, b);
    EXPECT_TRUE(result.converged()) << result.message;
    EXPECT_TRUE(contains(result.choices.back().why, "small, but not zero"));
    EXPECT_EQ(result.factors.zero_pivots, 0);
    EXPECT_EQ(solve_from_zero(ctx, solver, b).attempts.size(), 1);
  }
}

DEVICE_TEST(Policy, StopsEarlyWhereTheToleranceIsBeyondThePrecision) {
  const auto a = support::grid<double>(12, 0.05).matrix(ctx);
  const Vector b(random_numbers<double>(a.rows(), 7));
  for (const char* precond : {"auto", "jacobi", "direct"}) {
    fr::Solver<double> solver(a, fr::parse_options(std::string("rtol=1e-25 precond=") + precond));
    const fr::SolveResult result = solve_from_zero(ctx, solver, b);
    EXPECT_EQ(result.reason, fr::Reason::stagnation) << precond;
    EXPECT_LT(result.iterations, 200) << precond;
    EXPECT_GT(result.backward_error, 1e-18) << precond;
    EXPECT_LT(result.backward_error, 5e-16) << precond;
    EXPECT_TRUE(contains(result.message, "as good as double precision allows")) << precond;
  }
}

DEVICE_TEST(Policy, ReportsAnIterationLimitOnlyIfItIsTheUsers) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:40");
  Vector b(a.rows());
  fill(ctx, b, 1);
  // Some are just below what rounding allows, where refinement takes all its steps.
  for (const double rtol : {1e-13, 5e-14, 3e-14, 2e-14, 1e-14, 7e-15, 5e-15}) {
    fr::Solver<double> solver(a, {.rtol = rtol});
    const fr::SolveResult result = solve_from_zero(ctx, solver, b);
    EXPECT_NE(result.reason, fr::Reason::iteration_limit) << rtol;
    EXPECT_EQ(result.attempts.back().reason, result.reason) << rtol;
  }
}

}  // namespace
