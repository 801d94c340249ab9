// Several right-hand sides, and the transposed and adjoint systems.

#include <ferrule/ferrule.hpp>

#include "problems.hpp"

namespace {

using support::contains;
using support::message_of;
using support::number;
using support::product;
using support::random_numbers;
using support::same_bits;
using support::Triplets;

// Definite, with enough entries in a row that its columns share their products.
template <class T>
Triplets<T> wide_stencil(Index side, double skew = 0) {
  Triplets<T> triplets{side * side, side * side};
  for (Index i = 0; i < side * side; ++i) {
    triplets.add(i, i, number<T>(0.3));
    for (Index j = std::max<Index>(0, i - 2 * side - 2); j < i; ++j) {
      if (std::abs(i % side - j % side) > 2) continue;
      const T coupling = number<T>(1 + 0.1 * static_cast<double>(i * j % 5), 0.05);
      for (const Index k : {i, j}) triplets.add(k, k, number<T>(fr::modulus(coupling)));
      triplets.add(i, j, -coupling * number<T>(1 - skew));
      triplets.add(j, i, -fr::conj(coupling));
    }
  }
  return triplets;
}

// They differ in size, and one is zero, so that they stop at different times.
template <class T>
fr::MultiVector<T> right_hand_sides(fr::Context& ctx, Index rows, Index columns) {
  fr::MultiVector<T> b(rows, columns);
  for (Index k = 0; k < columns; ++k) {
    if (k == 2) continue;
    b[k] = fr::Vector<T>(random_numbers<T>(rows, k + 1));
    if (k % 3 == 1) fill(ctx, b[k], number<T>(1e3 * static_cast<double>(k)));
  }
  return b;
}

template <class T>
void check_columns(fr::Context& ctx, const fr::SparseMatrix<T>& a, const std::string& settings,
                   Index columns, fr::Orientation orientation = fr::Orientation::plain) {
  SCOPED_TRACE(settings);
  const fr::SolveOptions options =
      fr::parse_options(settings + " amg.coarsest_rows=20 restart=5 keep_history=true",
                        {.rtol = sizeof(fr::Real<T>) == 4 ? 1e-4 : 1e-8});
  const fr::MultiVector<T> b = right_hand_sides<T>(ctx, a.rows(), columns);
  fr::MultiVector<T> x(a.rows(), columns);
  fr::Solver<T> solver(a, options);
  const std::vector<fr::SolveResult> results = solver.solve_columns(ctx, b, x, orientation);
  ASSERT_EQ(std::ssize(results), columns);
  for (Index k = 0; k < columns; ++k) {
    fr::Vector<T> alone(a.rows());
    const fr::SolveResult own = solver.solve_oriented(ctx, b[k], alone, orientation);
    EXPECT_TRUE(results[k].converged()) << k;
    EXPECT_EQ(results[k].history, own.history) << k;
    EXPECT_TRUE(same_bits(x[k].to_host(), alone.to_host())) << k;
  }
}

DEVICE_TEST(Columns, EachHasTheBitsOfItsOwnSolve) {
  const auto a = wide_stencil<double>(9).matrix(ctx);
  for (const char* method : {"cg", "minres", "bicgstab", "gmres"}) {
    for (const char* precond : {"jacobi", "amg"})
      check_columns(ctx, a, std::string("method=") + method + " precond=" + precond, 5);
  }
  for (const char* precond : {"none", "block-jacobi", "chebyshev"})
    check_columns(ctx, a, std::string("method=cg precond=") + precond, 4);
  check_columns(ctx, a, "precond=direct", 19);
}

// The host has a kernel for each width.
DEVICE_TEST(Columns, ShareMultigridAtEveryWidthAndPrecision) {
  const auto a = wide_stencil<double>(9).matrix(ctx);
  for (const Index columns : {7, 12, 16}) {
    for (const char* precision : {"full", "single"})
      check_columns(ctx, a, std::string("precond=amg amg.precision=") + precision, columns);
  }
}

DEVICE_TEST(Columns, ShareFactorsInEveryNumberType) {
  support::for_each_number([&]<class T>(T /*zero*/) {
    for (const double skew : {0.0, 0.5}) {
      const auto a = wide_stencil<T>(7, skew).matrix(ctx);
      const auto orientation = skew > 0 ? fr::Orientation::transposed : fr::Orientation::plain;
      check_columns(ctx, a, "precond=direct", 6, orientation);
      check_columns(ctx, a, "precond=ilu", 3, orientation);
    }
  });
}

DEVICE_TEST(Columns, AProductSumsLongRowsInTheOneOrder) {
  constexpr Index cols = 9000;
  Triplets<double> triplets{4, cols};
  const std::vector<double> values = random_numbers<double>(cols, 1);
  for (const auto& [row, length] : {std::pair<Index, Index>{0, 7}, {1, cols}, {3, 300}}) {
    for (Index j = 0; j < length; ++j) triplets.add(row, j, values[j]);
  }
  const auto a = triplets.matrix(ctx);
  const fr::MultiVector<double> x = right_hand_sides<double>(ctx, cols, 21);
  fr::MultiVector<double> y(4, 21);
  a.apply_columns(ctx, x, y);
  for (Index k = 0; k < x.cols(); ++k)
    EXPECT_TRUE(same_bits(y[k].to_host(), product(ctx, a, x[k]).to_host())) << k;
}

DEVICE_TEST(Columns, OneThatFailsLeavesTheRestAlone) {
  const auto a = wide_stencil<double>(6).matrix(ctx);
  fr::MultiVector<double> b = right_hand_sides<double>(ctx, a.rows(), 4);
  fill(ctx, b[1], std::numeric_limits<double>::quiet_NaN());
  fr::MultiVector<double> x(a.rows(), 4);
  const std::vector<fr::SolveResult> results = solve_columns(ctx, a, b, x);
  EXPECT_EQ(results[1].reason, fr::Reason::not_finite);
  for (const Index k : {0, 3}) EXPECT_LT(support::relative_residual(a, b[k], x[k]), 1e-8);

  fr::MultiVector<double> fewer(a.rows(), 3);
  EXPECT_TRUE(contains(message_of<fr::UsageError>([&] { (void)solve_columns(ctx, a, b, fewer); }),
                       "columns"));
  EXPECT_TRUE(contains(message_of<fr::UsageError>([&] { (void)fewer[3]; }), "no column 3"));
}

DEVICE_TEST(Orientation, EachSystemIsSolvedOnTheOneSetUp) {
  using T = fr::Complex<double>;
  auto a = wide_stencil<T>(8, 0.4).matrix(ctx);
  const fr::Vector<T> b(random_numbers<T>(a.rows(), 1));
  for (const char* precond : {"auto", "jacobi", "block-jacobi", "amg", "ilu", "direct"}) {
    fr::Solver<T> solver(a,
                         fr::parse_options(std::string("amg.coarsest_rows=20 precond=") + precond));
    const auto check = [&](fr::Orientation orientation, const fr::SparseMatrix<T>& system) {
      fr::Vector<T> x(a.rows());
      const fr::SolveResult result = solver.solve_oriented(ctx, b, x, orientation);
      EXPECT_TRUE(result.converged()) << precond;
      EXPECT_LT(support::relative_residual(system, b, x), 1e-8) << precond;
      return result.factors.factor_seconds;
    };
    const double first = check(fr::Orientation::plain, a);
    const double second = check(fr::Orientation::transposed, a.transpose(ctx));
    EXPECT_TRUE(first == 0 || second == first) << "it has factored again";
    fr::Vector<T> values = a.values().clone(ctx);
    scale(ctx, T{0.8, 0.1}, values);
    a.set_values(ctx, values);
    check(fr::Orientation::adjoint, a.adjoint(ctx));
  }
}

}  // namespace
