#include <algorithm>
#include <ferrule/ferrule.hpp>

#include "problems.hpp"

namespace {

using support::Exact;
using support::number;
using support::product;
using support::random_numbers;
using support::Triplets;

// ILU(k) by its definition, on a dense copy. Returns (LU)⁻¹·b, and the entries that it kept.
template <class T>
std::pair<std::vector<Exact>, Index> by_definition(const Triplets<T>& triplets, int levels,
                                                   const std::vector<T>& b) {
  const Index n = triplets.rows;
  std::vector a(n, std::vector<Exact>(n));
  std::vector level(n, std::vector<int>(n, 1000));
  for (std::size_t k = 0; k < triplets.row.size(); ++k) {
    a[triplets.row[k]][triplets.column[k]] += support::exact(triplets.value[k]);
    level[triplets.row[k]][triplets.column[k]] = 0;
  }
  std::vector<Exact> x(n);
  Index kept = 0;
  for (Index i = 0; i < n; ++i) {
    x[i] = support::exact(b[i]);
    for (Index k = 0; k < i; ++k) {
      if (level[i][k] > levels) continue;
      a[i][k] /= a[k][k];
      x[i] -= a[i][k] * x[k];
      for (Index j = k + 1; j < n; ++j) {
        if (level[k][j] > levels) continue;
        a[i][j] -= a[i][k] * a[k][j];
        level[i][j] = std::min(level[i][j], level[i][k] + level[k][j] + 1);
      }
    }
    kept += std::ranges::count_if(level[i], [&](int own) { return own <= levels; });
  }
  for (Index i = n - 1; i >= 0; --i) {
    for (Index j = i + 1; j < n; ++j) x[i] -= level[i][j] <= levels ? a[i][j] * x[j] : Exact{};
    x[i] /= a[i][i];
  }
  return {x, kept};
}

template <class T>
Triplets<T> with_wind(Triplets<T> triplets) {
  for (std::size_t k = 0; k < triplets.row.size(); ++k) {
    if (triplets.row[k] < triplets.column[k]) triplets.value[k] *= number<T>(0.4, 0.2);
  }
  return triplets;
}

DEVICE_TEST(Ilu, IsTheTextbooksWithTheSameBitsEverywhere) {
  support::for_each_number([&]<class T>(T /*zero*/) {
    const T phase = fr::is_complex<T> ? number<T>(0.6, 0.8) : T{1};
    for (const bool is_hermitian : {true, false}) {
      const Triplets<T> grid = support::grid<T>(7, 0.2, phase);
      const Triplets<T> triplets = is_hermitian ? grid : with_wind(grid);
      const auto a = triplets.matrix(ctx);
      const std::vector<T> b = random_numbers<T>(a.rows(), 1);
      for (const int levels : {0, 1, 3}) {
        const auto m = fr::ilu(ctx, a, {.levels = levels});
        const std::vector<T> x = product(ctx, m, fr::Vector<T>(b)).to_host();
        const auto [expected, kept] = by_definition(triplets, levels, b);
        for (Index i = 0; i < a.rows(); ++i)
          EXPECT_LT(std::abs(support::exact(x[i]) - expected[i]), 100 * support::epsilon<T>);
        EXPECT_EQ(m.report().incomplete_entries, kept);
        EXPECT_EQ(m.report().shift, 0);
        EXPECT_EQ(m.traits(ctx).hermitian, is_hermitian);
        EXPECT_LT(support::adjoint_error(ctx, m), 10 * support::epsilon<T>);
        fr::Context host("host", {.threads = 1});
        EXPECT_TRUE(support::same_bits(
            product(host, fr::ilu(host, a, {.levels = levels}), fr::Vector<T>(b)).to_host(), x));
      }
    }
  });
}

DEVICE_TEST(Large, IluSharesWideLevelsAmongTeams) {
  const auto a = fr::model_problem<double>(ctx, "diffusion3d:30");
  const fr::Vector<double> b(random_numbers<double>(a.rows(), 1));
  fr::Context host("host", {.threads = 1});
  EXPECT_TRUE(support::same_bits(product(ctx, fr::ilu(ctx, a), b).to_host(),
                                 product(host, fr::ilu(host, a), b).to_host()));
}

DEVICE_TEST(Ilu, MatchesRowsWhereTheDiagonalIsEmpty) {
  Triplets<double> triplets = with_wind(support::grid<double>(10, 0.1));
  for (Index& row : triplets.row) row = (row + 37) % triplets.rows;
  const auto a = triplets.matrix(ctx);
  const fr::Vector<double> b(random_numbers<double>(a.rows(), 2));
  fr::Vector<double> x(a.rows());
  const fr::SolveResult result = solve(ctx, a, b, x, {.precond = fr::Precond::ilu});
  EXPECT_TRUE(result.converged());
  EXPECT_LT(result.iterations, 15);

  const auto limited = fr::ilu(ctx, a, {.levels = 100, .fill_limit = 2});
  EXPECT_GT(limited.report().incomplete_entries, a.nnz());
  EXPECT_LE(limited.report().incomplete_entries, 2 * a.nnz());
}

// Kershaw's matrix is definite, and its last incomplete pivot is −5.
DEVICE_TEST(Ilu, ShiftsTheDiagonalAfterABreakdown) {
  const Triplets<double> kershaw{4,
                                 4,
                                 {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3},
                                 {0, 1, 3, 0, 1, 2, 1, 2, 3, 0, 2, 3},
                                 {3, -2, 2, -2, 3, -2, -2, 3, -2, 2, -2, 3}};
  const auto a = kershaw.matrix(ctx);
  const auto m = fr::ilu(ctx, a);
  EXPECT_GT(m.report().shift, 0.1);
  EXPECT_LT(m.report().shift, 1);
  const fr::Vector<double> b(random_numbers<double>(4, 3));
  fr::Vector<double> x(4);
  EXPECT_TRUE(solve(ctx, a, m, b, x, {.method = fr::Method::cg}).converged());
}

}  // namespace
