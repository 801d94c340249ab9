#include <ferrule/backend/sim.hpp>
#include <ferrule/io/files.hpp>
#include <ferrule/io/model_problems.hpp>
#include <ferrule/precond/factories.hpp>
#include <ferrule/runtime/profile.hpp>
#include <ferrule/solve/solver.hpp>

#include "problems.hpp"

namespace {

using fr::Method;
using fr::Precond;
using support::contains;
using support::grid;
using support::number;
using support::relative_residual;
using support::same_bits;
using support::times_ones;
using support::Triplets;
using Vector = fr::Vector<double>;

const fr::SolveOptions with_amg{.method = Method::cg, .precond = Precond::amg};

template <class T>
fr::SolveResult expect_solved(fr::Context& ctx, const fr::SparseMatrix<T>& a,
                              const fr::Vector<T>& b, Index most_iterations,
                              const fr::SolveOptions& options = with_amg) {
  fr::Vector<T> x(a.rows());
  fr::SolveResult result = solve(ctx, a, b, x, options);
  EXPECT_TRUE(result.converged()) << to_string(result.reason);
  EXPECT_LE(relative_residual(a, b, x), 1.01 * options.rtol);
  EXPECT_LE(result.iterations, most_iterations);
  return result;
}

DEVICE_TEST(Multigrid, EveryMethodAndNumberTypeHasTheSameBits) {
  fr::Context host("host", {.threads = 1});
  support::for_each_number([&]<class T>(T) {
    const auto a = grid<T>(48, 0.05, number<T>(0.999, 0.02)).matrix(ctx);
    const fr::Vector<T> b(support::random_numbers<T>(a.rows(), 1));
    for (const Method method : {Method::cg, Method::minres, Method::bicgstab, Method::gmres}) {
      SCOPED_TRACE(to_string(method));
      const fr::SolveOptions options{.method = method,
                                     .precond = Precond::amg,
                                     .rtol = sizeof(fr::Real<T>) == 4 ? 1e-4 : 1e-9};
      fr::Vector<T> x(a.rows());
      fr::Vector<T> x_on_host(a.rows());
      const fr::SolveResult result = solve(ctx, a, b, x, options);
      const fr::SolveResult on_host = solve(host, a, b, x_on_host, options);
      EXPECT_LE(relative_residual(a, b, x), 1.1 * options.rtol);
      EXPECT_LE(result.iterations, 20);
      EXPECT_EQ(result.iterations, on_host.iterations);
      EXPECT_EQ(result.levels.size(), 3U);
      EXPECT_TRUE(same_bits(result.levels, on_host.levels));
      EXPECT_TRUE(same_bits(x.to_host(), x_on_host.to_host()));
    }
  });
}

DEVICE_TEST(Multigrid, ModelProblemsTakeFewIterations) {
  fr::Context host("host", {.threads = 2});
  for (const char* name : {"poisson3d:32", "diffusion3d:32", "poisson2d:150"}) {
    SCOPED_TRACE(name);
    const auto a = fr::model_problem<double>(ctx, name);
    const fr::SolveResult result = expect_solved(ctx, a, times_ones(ctx, a), 15);
    EXPECT_EQ(result.levels.at(0).nnz, a.nnz());
    EXPECT_GT(result.operator_complexity(), 1.2);
    EXPECT_LE(result.operator_complexity(), 1.6);
    EXPECT_EQ(result.residual, expect_solved(host, a, times_ones(host, a), 15).residual);
  }
}

DEVICE_TEST(Multigrid, PublicMatricesTakeFewIterations) {
  SKIP_WITHOUT_DATA();
  for (const char* name : {"ani4.mtx.gz", "1138_bus.mtx"}) {
    const auto a = fr::read_matrix<double>(support::data_folder() + "/matrices/" + name);
    expect_solved(ctx, a, times_ones(ctx, a), 60);
  }
}

DEVICE_TEST(Multigrid, SolvesSingularNeumannProblems) {
  for (const Index side : {2, 12, 70}) {
    const auto a = grid<double>(side, 0).matrix(ctx);
    Vector b(a.rows());
    a.apply(ctx, Vector(support::random_values(a.rows(), 2)), b);
    expect_solved(ctx, a, b, 20);
    expect_solved(ctx, a, b, 20, {.precond = Precond::amg, .constant_null_space = true});
  }
}

DEVICE_TEST(Multigrid, TakesDirichletPenaltyAndIsolatedRows) {
  Triplets<double> triplets = grid<double>(40, 0);
  triplets.rows = triplets.cols = 2000;
  for (Index i = 1600; i < 2000; ++i) triplets.add(i, i, static_cast<double>(i));
  auto a = triplets.matrix(ctx);
  std::vector<std::uint8_t> fixed(2000);
  std::fill_n(fixed.begin(), 40, 1);
  Vector b(support::random_values(2000, 3));
  a.impose_dirichlet(ctx, fr::Array(fixed), Vector(support::random_values(2000, 4)), b);
  expect_solved(ctx, a, b, 20);

  for (Index i = 0; i < 40; ++i) triplets.add(i, i, 1e30);
  expect_solved(ctx, triplets.matrix(ctx), b, 20);
}

DEVICE_TEST(Multigrid, PenaltyRowsThatStayInTheMatrixCostNoIterations) {
  const auto iterations_with = [&](double penalty) {
    Triplets<double> triplets = grid<double>(40, 0);
    for (Index i = 0; i < triplets.rows; i += 47) triplets.add(i, i, penalty);
    // A row so weak that it might depend on them.
    triplets.cols = ++triplets.rows;
    triplets.add(triplets.rows - 1, triplets.rows - 1, 1e-4);
    const Vector b(support::random_values(triplets.rows, 5));
    return expect_solved(ctx, triplets.matrix(ctx), b, 30).iterations;
  };
  EXPECT_LE(iterations_with(1e10), iterations_with(1e30) + 1);
}

DEVICE_TEST(Multigrid, TakesTinyDiagonalNegativeAndExtremeMatrices) {
  Vector none;
  EXPECT_TRUE(solve(ctx, fr::SparseMatrix<double>(), Vector(), none, with_amg).converged());
  for (const Index size : {1, 5, 1000}) {
    Triplets<double> diagonal{size, size};
    for (Index i = 0; i < size; ++i) diagonal.add(i, i, 2.0 + static_cast<double>(i));
    const auto result =
        expect_solved(ctx, diagonal.matrix(ctx), Vector(support::random_values(size, 5)), 1);
    EXPECT_EQ(result.levels.size(), 1U);
  }
  for (const double factor : {-1.0, 1e-290, 1e290}) {
    Triplets<double> scaled = grid<double>(30, 1e-3);
    for (double& value : scaled.value) value *= factor;
    expect_solved(ctx, scaled.matrix(ctx), Vector(support::random_values(900, 5)), 20);
  }
}

DEVICE_TEST(Multigrid, NeverClaimsWhatItHasNotReached) {
  Triplets<double> with_nan = grid<double>(20, 1);
  with_nan.value[77] = std::nan("");
  Triplets<double> no_diagonal{400, 400};
  for (Index i = 0; i < 400; ++i) no_diagonal.add(i, (i + 1) % 400, 1);
  for (const auto& triplets : {with_nan, no_diagonal, grid<double>(20, -3), grid<double>(20, 0),
                               Triplets<double>{400, 400}}) {
    const auto a = triplets.matrix(ctx);
    const Vector b(support::random_values(400, 6));
    Vector x(400);
    const auto result = solve(ctx, a, b, x, {.precond = Precond::amg, .max_iterations = 40});
    EXPECT_EQ(result.converged(), relative_residual(a, b, x) <= 1e-8);
  }
}

DEVICE_TEST(Multigrid, NewValuesReuseTheAggregatesAndPatterns) {
  auto a = grid<double>(50, 1e-3).matrix(ctx);
  const Vector b(support::random_values(a.rows(), 7));
  fr::Solver<double> solver(a, with_amg);
  Vector x(a.rows());
  const fr::SolveResult first = solver.solve(ctx, b, x);
  const auto solve_again = [&](const Vector& values) {
    a.set_values(ctx, values);
    fill(ctx, x, 0);
    const fr::Profile profile(ctx);
    EXPECT_LE(solver.solve(ctx, b, x).iterations, first.iterations + 2);
    EXPECT_LE(relative_residual(a, b, x), 1.01e-8);
    return profile.table();
  };
  Vector values = grid<double>(50, 0.1).matrix(ctx).values().clone(ctx);
  scale(ctx, 7, values);
  const std::string work = solve_again(values);
  EXPECT_TRUE(contains(work, "matrix product: sum"));
  EXPECT_FALSE(contains(work, "matrix product: count") || contains(work, "matrix product: rows"));
  EXPECT_FALSE(contains(work, "aggregate:") || contains(work, "layout: columns"));

  // Rows that gain or lose all their couplings need new aggregates.
  std::vector<double> diagonal_only;
  support::for_each_entry(
      a, [&](Index i, Index j, double) { diagonal_only.push_back(i == j ? 1 : 0); });
  solve_again(Vector(diagonal_only));
  EXPECT_TRUE(contains(solve_again(values), "aggregate:"));
}

// The host and the other devices each find a product's pattern in their own way.
DEVICE_TEST(Multigrid, NewValuesMayComeOnAnotherDevice) {
  const auto solution = [](fr::Context& first, fr::Context& second) {
    auto a = fr::model_problem<double>(first, "diffusion3d:20");
    const Vector b(support::random_values(a.rows(), 7));
    auto m = fr::amg(first, a);
    Vector values = a.values().clone(second);
    scale(second, 3, values);
    a.set_values(second, values);
    m.refresh(second);
    Vector z(a.rows());
    m.apply(second, b, z);
    return z.to_host();
  };
  fr::Context host("host");
  const std::vector<double> expected = solution(host, host);
  EXPECT_EQ(solution(host, ctx), expected);
  EXPECT_EQ(solution(ctx, host), expected);
}

DEVICE_TEST(Multigrid, TheNearNullSpaceAndTheBlockSizeAreUsed) {
  // With random signs on its unknowns, the constant is no longer a smooth vector.
  const Index rows = Index{60} * 60;
  std::vector<double> signs = support::random_values(rows, 8);
  for (double& sign : signs) sign = sign < 0 ? -1 : 1;
  Triplets<double> flipped = grid<double>(60, 1e-4);
  for (std::size_t k = 0; k < flipped.row.size(); ++k)
    flipped.value[k] *= signs[flipped.row[k]] * signs[flipped.column[k]];
  const auto a = flipped.matrix(ctx);
  const Vector b(support::random_values(rows, 9));
  fr::Solver<double> solver(a, with_amg);
  const auto iterations_with = [&](int copies) {
    std::vector<Vector> vectors;
    vectors.reserve(copies);
    for (int k = 0; k < copies; ++k) vectors.emplace_back(signs);
    solver.set_near_null_space(std::move(vectors));
    Vector x(rows);
    const fr::SolveResult result = solver.solve(ctx, b, x);
    EXPECT_TRUE(result.converged());
    return result.iterations;
  };
  EXPECT_GT(iterations_with(0), 60);
  EXPECT_LE(iterations_with(1), 20);
  EXPECT_LE(iterations_with(2), 20);
  EXPECT_THROW(iterations_with(33), fr::UsageError);
  signs.pop_back();
  EXPECT_THROW(iterations_with(1), fr::UsageError);

  // Two unknowns at each node, coupled by a matrix that is far from diagonal.
  const Triplets<double> scalar = grid<double>(40, 1e-4);
  Triplets<double> pairs{3200, 3200};
  for (std::size_t k = 0; k < 4 * scalar.row.size(); ++k) {
    const auto i = static_cast<Index>(k % 2);
    const auto j = static_cast<Index>(k / 2 % 2);
    pairs.add(2 * scalar.row[k / 4] + i, 2 * scalar.column[k / 4] + j,
              scalar.value[k / 4] * (i == j ? 1 : 0.6));
  }
  const Vector load(support::random_values(3200, 10));
  expect_solved(ctx, pairs.matrix(ctx), load, 30, {.precond = Precond::amg, .block_size = 2});
  Vector x(3200);
  EXPECT_TRUE(contains(support::message_of<fr::UsageError>([&] {
                         (void)solve(ctx, pairs.matrix(ctx), load, x,
                                     {.precond = Precond::amg, .block_size = 3});
                       }),
                       "no multiple of the block size 3"));
  EXPECT_THROW((void)solve(ctx, fr::Diagonal<double>(load.clone(ctx)), load, x, with_amg),
               fr::UsageError);
}

// Each further vertex joins two others, chosen in proportion to their degrees.
Triplets<double> with_hubs(Triplets<double> triplets, Index vertices) {
  const Index first = triplets.rows;
  triplets.rows = triplets.cols = first + vertices;
  std::vector<Index> ends{0};
  std::mt19937_64 random(1);
  for (Index i = first; i < triplets.rows; ++i) {
    triplets.add(i, i, 1e-4);
    for (int edge = 0; edge < 2; ++edge) {
      const Index j = ends[random() % ends.size()];
      ends.insert(ends.end(), {i, j});
      for (const auto& [from, to] : {std::pair(i, j), std::pair(j, i)}) {
        triplets.add(from, from, 1);
        triplets.add(from, to, -1);
      }
    }
  }
  return triplets;
}

TEST(Large, HubsNeitherFillTheLevelsNorStallAMeshBesideThem) {
  fr::Context ctx;
  auto a = with_hubs(grid<double>(120, 1e-4), 70'000).matrix(ctx);
  const Vector b(support::random_values(a.rows(), 3));
  const fr::SolveResult result = expect_solved(ctx, a, b, 30);
  EXPECT_LE(result.operator_complexity(), 8);

  auto m = fr::amg(ctx, a);
  a.set_values(ctx, a.values().clone(ctx));
  m.refresh(ctx);
  EXPECT_FALSE(m.report().has_stalled);
  EXPECT_TRUE(same_bits(m.report().levels, result.levels));
}

TEST(Large, AutoStartsWithJacobiOnANetworkWithHubs) {
  fr::Context ctx;
  const auto a = with_hubs({0, 0}, 200'000).matrix(ctx);
  Vector b(a.rows());
  a.apply(ctx, Vector(support::random_values(a.rows(), 3)), b);
  EXPECT_EQ(expect_solved(ctx, a, b, 100, {}).precond, Precond::jacobi);
}

TEST(Large, AutoTakesMultigridWhereItPays) {
  fr::Context ctx;
  const auto choice = [&](const fr::SparseMatrix<double>& a, int vectors = 0) {
    fr::Solver<double> solver(a, {.max_iterations = 1});
    std::vector<Vector> modes;
    modes.reserve(vectors);
    for (int k = 0; k < vectors; ++k) modes.emplace_back(support::random_values(a.rows(), k));
    solver.set_near_null_space(std::move(modes));
    Vector x(a.rows());
    return solver.solve(ctx, times_ones(ctx, a), x).precond;
  };
  EXPECT_EQ(choice(fr::model_problem<double>(ctx, "poisson2d:200")), Precond::jacobi);
  EXPECT_EQ(choice(fr::model_problem<double>(ctx, "poisson2d:450")), Precond::amg);
  EXPECT_EQ(choice(fr::model_problem<double>(ctx, "diffusion3d:64")), Precond::jacobi);
  EXPECT_EQ(choice(grid<double>(450, 2).matrix(ctx)), Precond::jacobi);
  // The same grid as a mesh of distorted elements might couple it, with rows that still sum to
  // zero.
  support::Triplets<double> mesh{216'000, 216'000};
  support::for_each_entry(fr::model_problem<double>(ctx, "poisson3d:60"),
                          [&](Index i, Index j, double value) { mesh.add(i, j, value); });
  for (Index i = 0; i + 61 < mesh.rows; ++i) {
    for (const Index row : {i, i + 61}) {
      mesh.add(row, row, -0.1);
      mesh.add(row, 2 * i + 61 - row, 0.1);
    }
  }
  EXPECT_EQ(choice(mesh.matrix(ctx)), Precond::amg);
  // Each aggregate has fewer nodes than vectors, so coarsening stalls.
  EXPECT_EQ(choice(fr::model_problem<double>(ctx, "poisson2d:450"), 8), Precond::jacobi);
}

TEST(Multigrid, SurvivesFailedAllocationsAndLaunchesWithNoLeak) {
  fr::Context ctx("sim");
  const auto a = grid<double>(17, 0.1).matrix(ctx);
  const Vector b(support::random_values(a.rows(), 1));
  expect_solved(ctx, a, b, 20);
  const Index bytes = ctx.device().counters().bytes_in_use;
  for (const auto fail : {fr::sim::fail_allocation, fr::sim::fail_launch}) {
    for (Index k = 1; k < 150; k += 4) {
      fr::Solver<double> solver(a, with_amg);
      Vector x(a.rows());
      fail(ctx, k);
      try {
        (void)solver.solve(ctx, b, x);
      } catch (const fr::Error&) {
        EXPECT_TRUE(solver.solve(ctx, b, x).converged());
      }
      fail(ctx, 0);
    }
  }
  ctx.synchronize();
  EXPECT_EQ(ctx.device().counters().bytes_in_use, bytes);
}

}  // namespace
