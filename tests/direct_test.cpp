#include <ferrule/ferrule.hpp>
#include <numeric>

#include "problems.hpp"

namespace {

using support::contains;
using support::message_of;
using support::number;
using support::product;
using support::random_numbers;
using support::Triplets;
using Vector = fr::Vector<double>;

// A grid's stiffness, with a multiplier that ties each third unknown to the next.
template <class T>
Triplets<T> saddle_point(Index side) {
  Triplets<T> triplets = support::grid<T>(side, 0.1);
  for (Index i = 0; i + 1 < side * side; i += 3) {
    const Index row = triplets.rows++;
    for (const auto& [j, weight] : {std::pair{i, number<T>(1, 0.5)}, {i + 1, number<T>(-2, 1)}}) {
      triplets.add(row, j, weight);
      triplets.add(j, row, fr::conj(weight));
    }
  }
  triplets.cols = triplets.rows;
  return triplets;
}

// Its rows are shifted and badly scaled, so that the diagonal is empty.
template <class T>
Triplets<T> shuffled(Index side) {
  Triplets<T> triplets = support::grid<T>(side, 0.5);
  for (std::size_t k = 0; k < triplets.row.size(); ++k) {
    Index& row = triplets.row[k];
    triplets.value[k] *= number<T>(row < triplets.column[k] ? 0.5 : 1, 0.2) *
                         number<T>(1 + 30.0 * static_cast<double>(row % 3));
    row = (row + 2 * side + 3) % triplets.rows;
  }
  return triplets;
}

// Random entries, with a zero diagonal, in one front of several panels.
template <class T>
Triplets<T> dense(Index n, bool is_hermitian) {
  Triplets<T> triplets{n, n};
  std::mt19937 random(5);
  const auto next = [&] { return static_cast<double>(random() % 2001) / 1000 - 1; };
  const auto entry = [&] {
    const double real = next();
    return number<T>(real, next());
  };
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) {
      triplets.add(i, j, entry());
      triplets.add(j, i, is_hermitian ? fr::conj(triplets.value.back()) : entry());
    }
  }
  return triplets;
}

// Both solves, with no refinement. Returns the report.
template <class T>
fr::FactorReport check_inverse(fr::Context& ctx, const Triplets<T>& triplets, double growth,
                               const fr::DirectOptions& options = {}) {
  const auto a = triplets.matrix(ctx);
  const auto inverse = fr::direct(ctx, a, options);
  const fr::Vector<T> b = product(ctx, a, fr::Vector<T>(random_numbers<T>(a.rows(), 1)));
  const fr::Vector<T> x = product(ctx, inverse, b);
  EXPECT_LT(support::relative_residual(a, b, x), growth * support::epsilon<T>);

  const auto adjoint = a.adjoint(ctx);
  const fr::Vector<T> c = product(ctx, adjoint, x);
  fr::Vector<T> y(a.rows());
  fr::Graph graph([&](fr::Context& target) { inverse.apply_adjoint(target, c, y); });
  graph.replay(ctx);
  EXPECT_LT(support::relative_residual(adjoint, c, y), growth * support::epsilon<T>);

  fr::MultiVector<T> several_b(a.rows(), 5);
  fr::MultiVector<T> several_x(a.rows(), 5);
  copy(ctx, b, several_b[4]);
  inverse.apply_columns(ctx, several_b, several_x);
  EXPECT_TRUE(support::same_bits(several_x[4].to_host(), x.to_host()));

  // One thread cuts the work differently.
  fr::Context host("host", {.threads = 1});
  EXPECT_TRUE(
      support::same_bits(product(host, fr::direct(host, a, options), b).to_host(), x.to_host()));
  return inverse.report().factors;
}

DEVICE_TEST(Direct, FactorsEachKindWithTheSameBits) {
  support::for_each_number([&]<class T>(T /*zero*/) {
    constexpr Index side = 13;
    const T phase = fr::is_complex<T> ? number<T>(0.6, 0.8) : T{1};
    const auto definite = check_inverse(ctx, support::grid<T>(side, 0.01, phase), 20);
    EXPECT_EQ(definite.kind, "cholesky");
    EXPECT_EQ(definite.positive_eigenvalues, side * side);

    const Triplets<T> constrained = saddle_point<T>(side);
    const auto indefinite = check_inverse(ctx, constrained, 200);
    EXPECT_EQ(indefinite.kind, "ldl");
    EXPECT_EQ(indefinite.positive_eigenvalues, side * side);
    EXPECT_EQ(indefinite.negative_eigenvalues, constrained.rows - side * side);

    EXPECT_EQ(check_inverse(ctx, shuffled<T>(side), 200).kind, "lu");
    EXPECT_EQ(check_inverse(ctx, dense<T>(70, true), 5000).kind, "ldl");
    EXPECT_EQ(check_inverse(ctx, dense<T>(70, false), 5000).kind, "lu");
  });
}

// Two dense blocks and their border: fronts that are tall, with a parent.
template <class T>
void check_tall_fronts(fr::Context& ctx, bool is_hermitian) {
  constexpr Index block = 270;
  Triplets<T> triplets{3 * block, 3 * block};
  const Triplets<T> full = dense<T>(3 * block, is_hermitian);
  for (std::size_t k = 0; k < full.row.size(); ++k) {
    if (full.row[k] / block + full.column[k] / block != 1)
      triplets.add(full.row[k], full.column[k], full.value[k]);
  }
  for (Index i = 0; i < triplets.rows; ++i) triplets.add(i, i, T{i % 2 == 0 ? 60.0 : -60.0});
  check_inverse(ctx, triplets, 100, {.ordering = fr::Ordering::natural});
}

// This also holds a card's tensor cores to the host's bits.
DEVICE_TEST(Large, AFrontOfManyTilesAndBands) {
  check_tall_fronts<double>(ctx, true);
  check_tall_fronts<double>(ctx, false);
  check_tall_fronts<fr::Complex<double>>(ctx, true);
}

DEVICE_TEST(Direct, DelaysPivotsThatItsOrderMakesUnstable) {
  // The multipliers come first, where their pivots are zero.
  const Triplets<double> triplets = saddle_point<double>(14);
  std::vector<Index> order(triplets.rows);
  std::iota(order.rbegin(), order.rend(), 0);
  const fr::FactorReport report = check_inverse(ctx, triplets, 1e5, {.order = order});
  EXPECT_GT(report.delayed_pivots, 0);
  EXPECT_EQ(report.zero_pivots, 0);
  EXPECT_EQ(report.negative_eigenvalues, triplets.rows - Index{14} * 14);

  order[3] = order[4];
  EXPECT_TRUE(contains(
      message_of<fr::UsageError>([&] { fr::direct(ctx, triplets.matrix(ctx), {.order = order}); }),
      "its element 4"));
}

// Entries of one size and either sign, within a band. Many of its blocks are singular.
template <class T>
Triplets<T> far_from_dominant(Index n) {
  Triplets<T> triplets{n, n};
  std::mt19937 random(3);
  for (Index i = 0; i < n; ++i) {
    triplets.add(i, i, T{1});
    for (int k = 0; k < 8; ++k) {
      const Index j = (i + n - 30 + static_cast<Index>(random() % 61)) % n;
      triplets.add(i, j, T{random() % 2 == 0 ? 1.0F : -1.0F});
    }
  }
  return triplets;
}

DEVICE_TEST(Direct, SearchesWholeFrontsWherePanelsHaveNoStablePivots) {
  support::for_each_number([&]<class T>(T /*zero*/) {
    const fr::FactorReport report = check_inverse(ctx, far_from_dominant<T>(700), 2000);
    EXPECT_EQ(report.kind, "lu");
    EXPECT_GT(report.delayed_pivots, 0);
    EXPECT_EQ(report.zero_pivots, 0);
  });

  // Two equal rows leave the root without a pivot.
  Triplets<double> singular = far_from_dominant<double>(700);
  for (std::size_t k = 0, count = singular.row.size(); k < count; ++k) {
    if (singular.row[k] == 5) singular.add(6, singular.column[k], singular.value[k]);
    if (singular.row[k] == 6) singular.value[k] = 0;
  }
  const auto a = singular.matrix(ctx);
  const Vector b = product(ctx, a, Vector(random_numbers<double>(a.rows(), 3)));
  Vector x(b.size());
  const auto result = solve(ctx, a, b, x, {.precond = fr::Precond::direct});
  EXPECT_TRUE(result.converged());
  EXPECT_LE(result.iterations, 2);
  EXPECT_GT(result.factors.delayed_pivots, 0);
}

DEVICE_TEST(Direct, TurnsToLuWhereDelaysLeaveAHermitianMatrixUnstable) {
  const Triplets<float> block = far_from_dominant<float>(3000);
  Triplets<float> augmented{2 * block.rows, 2 * block.rows};
  for (std::size_t k = 0; k < block.row.size(); ++k) {
    augmented.add(block.row[k], block.rows + block.column[k], block.value[k]);
    augmented.add(block.rows + block.column[k], block.row[k], block.value[k]);
  }
  EXPECT_EQ(check_inverse(ctx, augmented, 2000).kind, "lu");
}

DEVICE_TEST(Direct, KeepsItsAnalysisForNewValuesWhileThatIsStable) {
  auto a = shuffled<double>(9).matrix(ctx);
  auto inverse = fr::direct(ctx, a);
  const Vector b(random_numbers<double>(a.rows(), 2));
  for (const double factor : {3.0, 1e-30}) {
    Vector values = a.values().clone(ctx);
    scale(ctx, factor, values);
    a.set_values(ctx, values);
    inverse.refresh(ctx);
    EXPECT_EQ(inverse.report().factors.reuses_analysis, factor == 3);
    EXPECT_LT(support::relative_residual(a, b, product(ctx, inverse, b)), 1e-12);
  }
}

DEVICE_TEST(Direct, SolvesConsistentSingularSystemsAndNamesAnEmptyRow) {
  const auto floating = support::grid<double>(9, 0).matrix(ctx);
  const Vector b = product(ctx, floating, Vector(random_numbers<double>(floating.rows(), 3)));
  for (const char* factoring : {"auto", "ldl", "lu"}) {
    Vector x(b.size());
    const auto result =
        solve(ctx, floating, b, x,
              fr::parse_options(std::string("precond=direct direct.factoring=") + factoring));
    EXPECT_TRUE(result.converged()) << factoring;
    EXPECT_EQ(result.iterations, 1);
    EXPECT_EQ(result.factors.zero_pivots, 1);
  }

  // Rows 1 and 2 have just one column between them.
  const Triplets<double> crowded{3, 3, {0, 0, 1, 2}, {1, 2, 0, 0}, {1, 2, 3, 4}};
  Vector x(3);
  const auto result = solve(ctx, crowded.matrix(ctx), Vector(std::vector<double>{1, 1, 1}), x,
                            {.precond = fr::Precond::direct});
  EXPECT_FALSE(result.converged());
  EXPECT_TRUE(contains(result.message, "structurally singular: no column is left for row 2"));
}

DEVICE_TEST(Direct, EstimatesTheConditionAndKnowsItsMemory) {
  // For the second difference, ‖A‖₁ = 4 and ‖A⁻¹‖₁ = (n + 1)² / 8.
  constexpr Index n = 99;
  Triplets<double> triplets{n, n};
  for (Index i = 0; i < n; ++i) {
    for (Index j = std::max<Index>(i - 1, 0); j < std::min(i + 2, n); ++j)
      triplets.add(i, j, i == j ? 2 : -1);
  }
  const auto a = triplets.matrix(ctx);
  const fr::FactorReport report = fr::direct(ctx, a, {.estimate_condition = true}).report().factors;
  EXPECT_NEAR(report.condition, 5000, 1e-6);

  const double gigabytes = 1e-9 * static_cast<double>(report.bytes);
  fr::direct(ctx, a, {.memory_limit = 1.01 * gigabytes});
  EXPECT_TRUE(contains(
      message_of<fr::OutOfMemory>([&] { fr::direct(ctx, a, {.memory_limit = 0.99 * gigabytes}); }),
      "needs at least"));
  EXPECT_EQ(fr::direct(ctx, fr::SparseMatrix<double>()).report().factors.entries, 0);
}

}  // namespace
