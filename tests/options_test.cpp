#include <ferrule/io/model_problems.hpp>
#include <ferrule/solve/solver.hpp>

#include "problems.hpp"

namespace {

using support::contains;
using Vector = fr::Vector<double>;

std::string refusal(const std::string& settings) {
  return support::message_of<fr::UsageError>([&] { fr::parse_options(settings); });
}

TEST(Options, EveryRowOfTheTableTakesItsDefaultAndRefusesNonsense) {
  const fr::OptionMap defaults = fr::option_values({});
  for (const fr::OptionInfo& option : fr::option_table()) {
    SCOPED_TRACE(option.key);
    EXPECT_FALSE(option.help.empty() || option.range.empty());
    fr::OptionMap expected = defaults;
    expected.emplace(option.key, option.default_value);
    EXPECT_EQ(fr::option_values(fr::parse_options(option.key + "=" + option.default_value)),
              expected);
    for (const char* value : {"-1", "nan", "inf", "1x", "1e400", "user", "="})
      EXPECT_TRUE(contains(refusal(option.key + "=" + value), option.key + " is ")) << value;
  }
}

TEST(Options, TextAsPeopleTypeItGivesTheSameOptions) {
  const fr::SolveOptions options = fr::parse_options(
      " Method = GMRES,precond=block_jacobi;\r\n\tmax-iterations=1e3 rtol=+1E-3 keep_history=Yes "
      "AMG.smoother.degree=3 amg.smoother.degree=4\n",
      {.restart = 7});
  EXPECT_TRUE(options.method == fr::Method::gmres && options.precond == fr::Precond::block_jacobi);
  EXPECT_TRUE(options.max_iterations == 1000 && options.rtol == 1e-3 && options.keep_history);
  EXPECT_EQ(options.restart, 7);
  EXPECT_EQ(options.precond_options, (fr::OptionMap{{"amg.smoother.degree", "4"}}));
  EXPECT_EQ(fr::parse_options("max_iterations=9223372036854775807").max_iterations, INT64_MAX);
}

TEST(Options, AnErrorNamesTheNearestKeyOrTheRange) {
  for (const auto& [typed, meant] : {std::pair{"rtoll", "rtol"},
                                     {"maxiter", "max_iterations"},
                                     {"preconditioner", "precond"},
                                     {"amg.degree", "amg.smoother.degree"},
                                     {"amg.smother.degree", "amg.smoother.degree"},
                                     {"coarsest_rows", "amg.coarsest_rows"},
                                     {"amg.strength", "amg.strength_threshold"}}) {
    EXPECT_TRUE(
        contains(refusal(typed + std::string("=1")), "nearest is '" + std::string(meant) + "'"));
  }
  EXPECT_LT(refusal(std::string(1'000'000, 'x') + "=1").size(), 200U);
  EXPECT_TRUE(contains(refusal("restart=4294967297"), "from 1 to 1000"));
  EXPECT_TRUE(contains(refusal("restart=2.5"), "a whole number"));
  EXPECT_TRUE(contains(refusal("method=qmr"), "one of auto, cg, minres, bicgstab, gmres"));
  EXPECT_TRUE(contains(refusal("rtol"), "KEY=VALUE"));
  EXPECT_TRUE(contains(refusal("rtol="), "rtol is ''"));
  EXPECT_THROW(
      fr::Solver<double>(fr::SparseMatrix<double>(), {.precond_options = {{"amg.x", "1"}}}),
      fr::UsageError);
}

DEVICE_TEST(Options, AResultHoldsThoseThatRepeatIt) {
  const auto definite = fr::model_problem<double>(ctx, "poisson2d:30");
  const auto indefinite = support::chain<double>(900, -0.001).matrix(ctx);
  const Vector b(support::random_values(900, 1));
  std::vector<Index> counts;
  for (const auto& [a, settings] :
       {std::pair{&definite, "precond=jacobi rtol=1.2345678901234567e-7"},
        {&definite, "precond=amg"},
        {&definite, "precond=amg amg.smoother.degree=1"},
        {&indefinite, ""}}) {
    Vector x(900);
    const fr::SolveResult result = solve(ctx, *a, b, x, fr::parse_options(settings));
    EXPECT_EQ(result.options.method == fr::Method::automatic, a == &indefinite);
    fr::SolveOptions again;
    for (const auto& [key, value] : option_values(result.options)) set_option(again, key, value);
    Vector y(900);
    EXPECT_EQ(solve(ctx, *a, b, y, again).iterations, result.iterations);
    EXPECT_TRUE(support::same_bits(x.to_host(), y.to_host()));
    counts.push_back(result.iterations);
  }
  EXPECT_GT(counts[2], counts[1]);
}

DEVICE_TEST(Options, EachSolveMayHaveItsOwnTolerance) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:30");
  const Vector b(support::random_values(900, 1));
  fr::Solver<double> solver(a, {.precond = fr::Precond::jacobi});
  for (const double rtol : {1e-2, 1e-11, 1e-5}) {
    solver.set_tolerance(rtol);
    Vector x(900);
    EXPECT_TRUE(solver.solve(ctx, b, x).converged());
    const long double residual = support::relative_residual(a, b, x);
    EXPECT_TRUE(residual <= 1.01 * rtol && residual > rtol / 4) << residual;
  }
  EXPECT_THROW(solver.set_tolerance(-1), fr::UsageError);
}

DEVICE_TEST(Options, SinglePrecisionReachesItsDefaultTolerance) {
  const auto a = fr::model_problem<float>(ctx, "poisson2d:100");
  const fr::Vector<float> b = support::times_ones(ctx, a);
  fr::Vector<float> x(a.rows());
  EXPECT_TRUE(solve(ctx, a, b, x).converged());
  EXPECT_LE(support::relative_residual(a, b, x), 1.01e-5);
  EXPECT_TRUE(
      contains(solve(ctx, a, b, x, {.method = fr::Method::cg}).message, "single precision"));
}

}  // namespace
