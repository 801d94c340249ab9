// Preconditioners that work in single precision, inside a solve in double.

#include <ferrule/precond/factories.hpp>
#include <ferrule/solve/solver.hpp>

#include "field_problems.hpp"

namespace {

using support::same_bits;
using support::transport;
using Vector = fr::Vector<double>;

template <class T>
fr::SolveResult solved(fr::Context& ctx, const support::Triplets<T>& triplets,
                       const std::string& options, std::vector<T>* solution = nullptr) {
  const auto a = triplets.matrix(ctx);
  const fr::Vector<T> b(support::random_numbers<T>(a.rows(), 1));
  fr::Vector<T> x(a.rows());
  fr::SolveResult result = solve(ctx, a, b, x, fr::parse_options(options + " rtol=1e-12"));
  EXPECT_LE(support::relative_residual(a, b, x), 1.1e-12) << options;
  if (solution != nullptr) *solution = x.to_host();
  return result;
}

template <class T>
void check_both_kinds(fr::Context& ctx, double speed, double scale) {
  fr::Context host("host", {.threads = 1});
  support::Triplets<T> a = transport<T>(24, 1, speed).a;
  for (T& value : a.value) value *= T{scale};
  std::vector<T> x;
  std::vector<T> x_on_host;
  EXPECT_LE(solved(ctx, a, "precond=amg amg.precision=single", &x).iterations,
            solved(host, a, "precond=amg amg.precision=full").iterations + 1);
  solved(host, a, "precond=amg amg.precision=single", &x_on_host);
  EXPECT_TRUE(same_bits(x, x_on_host));

  const fr::SolveResult single = solved(ctx, a, "precond=direct direct.precision=single");
  EXPECT_TRUE(single.iterations >= 2 && single.iterations <= 4);
  EXPECT_LT(single.factors.bytes, solved(host, a, "precond=direct").factors.bytes);
}

DEVICE_TEST(SinglePrecision, ReachesTheAccuracyOfDoublesAtAnyScale) {
  check_both_kinds<double>(ctx, 0, 1e200);
  check_both_kinds<double>(ctx, 5, 1e-200);
  check_both_kinds<fr::Complex<double>>(ctx, 0, 1);
}

DEVICE_TEST(SinglePrecision, TakesVectorsOfAnySizeAloneOrTogether) {
  const auto a = support::truss<double>(16, 12).a.matrix(ctx);
  const auto m = fr::amg(ctx, a, {.block_size = 2, .precision = fr::Precision::single});
  const Vector r(support::random_values(a.rows(), 1));
  const Vector plain = support::product<double>(ctx, m, r);
  const auto full = fr::amg(ctx, a, {.block_size = 2, .precision = fr::Precision::full});
  const long double apart = support::distance(plain, support::product<double>(ctx, full, r));
  EXPECT_TRUE(apart > 0 && apart < 1e-3);

  fr::MultiVector<double> b(a.rows(), 5);
  fr::MultiVector<double> x(a.rows(), 5);
  for (int k = 0; k < 5; ++k) {
    const double factor = std::ldexp(1.0, 200 * (k - 2));
    b[k] = r.clone(ctx);
    scale(ctx, factor, b[k]);
    Vector z = support::product<double>(ctx, m, b[k]);
    scale(ctx, 1 / factor, z);
    EXPECT_TRUE(same_bits(z.to_host(), plain.to_host()));
  }
  fr::Solver<double> solver(a, m);
  (void)solver.solve_columns(ctx, b, x);
  for (const int k : {0, 4}) {
    Vector alone(a.rows());
    EXPECT_TRUE(solver.solve(ctx, b[k], alone).converged());
    EXPECT_TRUE(same_bits(x[k].to_host(), alone.to_host()));
  }
}

TEST(SinglePrecision, IsMultigridsChoiceUnlessTheRowsDifferMuch) {
  fr::Context ctx("host");
  support::Triplets<double> triplets = transport<double>(205, 1, 0).a;
  const Vector r(support::random_values(triplets.rows, 1));
  const auto is_full = [&] {
    const auto a = triplets.matrix(ctx);
    const auto applied = [&](fr::Precision precision) {
      return support::product<double>(ctx, fr::amg(ctx, a, {.precision = precision}), r).to_host();
    };
    return same_bits(applied(fr::Precision::automatic), applied(fr::Precision::full));
  };
  EXPECT_FALSE(is_full());
  support::add_square(triplets, {{7, 1}, {8, -1}}, 1e9);
  EXPECT_TRUE(is_full());
}

}  // namespace
