#include "../numbers.hpp"
#include "ranks.hpp"

namespace {

using fr::Method;
using fr::Precond;
using support::distribute;
using support::is_part_of;
using support::number;
using support::splits;
using support::Triplets;
using support::world;
using Vector = fr::Vector<double>;

// A ring with chords, so that every rank has near and far neighbours.
template <class T>
Triplets<T> ring(Index n, bool is_hermitian, double shift = 1.5) {
  Triplets<T> triplets{n, n};
  for (Index i = 0; i < n; ++i) {
    triplets.add(i, i, number<T>(shift));
    for (const Index j : {(i + 1) % n, i % 5 == 0 ? (7 * i + 3) % n : i}) {
      const double size = j == i ? 0 : 1 + 0.3 * static_cast<double>(i % 4);
      const T coupling = number<T>(-size, 0.1 * size);
      triplets.add(i, i, number<T>(size));
      triplets.add(j, j, number<T>(size));
      triplets.add(i, j, coupling);
      triplets.add(j, i, fr::conj(coupling) * number<T>(is_hermitian ? 1 : 0.8));
    }
  }
  return triplets;
}

template <class T>
void check_solves(fr::Context& ctx, const Triplets<T>& triplets, const std::vector<T>& b,
                  const std::vector<fr::SolveOptions>& all_options) {
  fr::Context host("host", {.threads = 1});
  const auto whole = triplets.matrix(host);
  std::vector<fr::SparseMatrix<T>> matrices;
  for (const fr::Layout& layout : splits(triplets.rows))
    matrices.push_back(distribute(ctx, triplets, layout, layout));
  for (const fr::SolveOptions& options : all_options) {
    fr::Vector<T> expected_x(triplets.rows);
    const fr::SolveResult expected = solve(host, whole, fr::Vector<T>(b), expected_x, options);
    EXPECT_TRUE(expected.converged());
    for (const auto& a : matrices) {
      SCOPED_TRACE(testing::Message()
                   << to_string(options.method) << " " << to_string(options.precond) << " "
                   << a.rows() << " from " << a.row_layout().first());
      fr::Vector<T> x(a.row_layout());
      const fr::SolveResult result = solve(ctx, a, distribute(a.row_layout(), b), x, options);
      EXPECT_EQ(result.iterations, expected.iterations);
      EXPECT_EQ(result.residual, expected.residual);
      EXPECT_TRUE(result.method == expected.method && !result.depends_on_split);
      EXPECT_TRUE(is_part_of(x, expected_x));
    }
  }
}

DEVICE_TEST(DistributedSolve, AFactorisationHasTheBitsOfOneProcess) {
  for (const bool is_hermitian : {true, false}) {
    const Triplets<double> indefinite = ring<double>(700, is_hermitian, -4);
    check_solves(ctx, indefinite, support::random_values(indefinite.rows, 1),
                 {{.precond = Precond::direct}, {}});
  }
}

DEVICE_TEST(DistributedSolve, SeveralColumnsOfTheTransposedSystem) {
  constexpr Index n = 90;
  const Triplets<double> triplets = ring<double>(n, false);
  fr::Context host("host", {.threads = 1});
  const fr::Layout layout = splits(n).back();
  const auto a = distribute(ctx, triplets, layout, layout);
  for (const Precond precond : {Precond::jacobi, Precond::direct, Precond::ilu}) {
    fr::MultiVector<double> b(layout, 3);
    fr::MultiVector<double> x(layout, 3);
    for (int k = 0; k < 3; ++k) b[k] = distribute(layout, support::random_values(n, k));
    const auto results = fr::Solver<double>(a, {.precond = precond})
                             .solve_columns(ctx, b, x, fr::Orientation::transposed);
    fr::Solver<double> alone(triplets.matrix(host), {.precond = precond});
    for (int k = 0; k < 3; ++k) {
      Vector expected(n);
      EXPECT_TRUE(alone
                      .solve_oriented(host, Vector(support::random_values(n, k)), expected,
                                      fr::Orientation::transposed)
                      .converged());
      EXPECT_TRUE(results[k].converged());
      EXPECT_TRUE(results[k].depends_on_split ? precond == Precond::ilu
                                              : is_part_of(x[k], expected));
    }
  }
}

void check_every_method(fr::Context& ctx, Index n, std::initializer_list<Precond> preconds) {
  for (const Method method : {Method::cg, Method::minres, Method::bicgstab, Method::gmres}) {
    std::vector<fr::SolveOptions> options;
    for (const Precond precond : preconds)
      options.push_back({.method = method, .precond = precond, .rtol = 1e-6, .restart = 6});
    check_solves(ctx, ring<double>(n, method == Method::cg || method == Method::minres),
                 support::random_values(n, 1), options);
  }
}

DEVICE_TEST(DistributedSolve, EveryMethodAndPreconditionerGivesTheSameBits) {
  // The first has fewer rows than most runs have ranks.
  for (const Index n : {2, 101}) {
    check_every_method(ctx, n,
                       {Precond::none, Precond::jacobi, Precond::block_jacobi, Precond::chebyshev});
  }
  support::for_each_number([&]<class T>(T) {
    check_solves(ctx, ring<T>(40, true), support::random_numbers<T>(40, 1), {{.rtol = 1e-4}});
  });
}

DEVICE_TEST(DistributedSolve, OneRankMayBeOnAnotherDevice) {
  fr::Context host("host", {.threads = 1});
  check_every_method(world().rank() == world().size() / 2 ? ctx : host, 101, {Precond::jacobi});
}

DEVICE_TEST(DistributedSolve, PenaltyRowsAndNullSpacesGiveTheSameBits) {
  Triplets<double> with_penalty = ring<double>(30, true);
  with_penalty.add(29, 29, 1e30);
  std::vector<double> b(30, 1);
  b[29] = 1e30;
  check_solves(ctx, with_penalty, b, {{}});
  for (Index i = 0; i < 30; ++i) b[i] = i % 2 == 0 ? 1 : -1;
  check_solves(ctx, ring<double>(30, true, 0), b, {{.constant_null_space = true}});
}

DEVICE_TEST(DistributedSolve, OneRanksMonitorStopsAllAndOneRanksValuesRenewTheSetUp) {
  const fr::Layout layout = splits(60)[2];
  auto a = distribute(ctx, ring<double>(60, true), layout, layout);
  const Vector b = distribute(layout, support::random_values(60, 1));
  fr::SolveOptions options;
  if (world().rank() == 0) options.monitor = [](Index iteration, double) { return iteration < 3; };
  Vector x(layout);
  const fr::SolveResult stopped = solve(ctx, a, b, x, options);
  EXPECT_TRUE(stopped.reason == fr::Reason::stopped && stopped.iterations == 3);

  fr::Solver<double> solver(a);
  EXPECT_TRUE(solver.solve(ctx, b, x).converged());
  Vector doubled = a.values().clone(ctx);
  scale(ctx, 2, doubled);
  a.set_values(ctx, doubled);
  Vector halved(layout);
  EXPECT_TRUE(solver.solve(ctx, b, halved).converged());
  scale(ctx, 2, halved);
  axpy(ctx, -1, x, halved);
  EXPECT_LT(norm_max(ctx, halved), 1e-5);
}

DEVICE_TEST(DistributedSolve, ABlockPreconditionerOfPartsGivesTheSameBits) {
  const Triplets<double> triplets = ring<double>(60, false);
  const std::vector<double> b = support::random_values(60, 1);
  const auto solved = [&](const fr::SparseMatrix<double>& a, const Vector& right) {
    const fr::Layout& layout = a.row_layout();
    std::vector<Index> of_parity[2];
    for (Index i = layout.first(); i < layout.first() + layout.local_size(); ++i)
      of_parity[i % 2].push_back(i);
    const fr::IndexSet even(ctx, layout, fr::Array(of_parity[0]));
    const fr::IndexSet odd(ctx, layout, fr::Array(of_parity[1]));
    const auto first = submatrix(ctx, a, even, even);
    const auto second = submatrix(ctx, a, odd, odd);
    const auto u = fr::restriction<double>(even);
    const auto v = fr::restriction<double>(odd);
    const auto upper = iterate(first, adjoint(fr::block_jacobi(ctx, first)), {.iterations = 2}) * u;
    const auto lower =
        adjoint(fr::chebyshev(ctx, second)) * (v - submatrix(ctx, a, odd, even) * upper);
    Vector x(layout);
    EXPECT_TRUE(solve(ctx, a, adjoint(u) * upper + adjoint(v) * lower, right, x).converged());
    return x;
  };
  const Vector expected = solved(triplets.matrix(ctx), Vector(b));
  for (const fr::Layout& layout : splits(60))
    EXPECT_TRUE(is_part_of(solved(distribute(ctx, triplets, layout, layout), distribute(layout, b)),
                           expected));
}

DEVICE_TEST(DistributedSolve, FailuresAndUnevenRowsAreAlikeOnAllRanks) {
  Triplets<double> with_penalty = ring<double>(30, true);
  with_penalty.add(29, 29, 1e7);
  Triplets<double> with_nan = ring<double>(30, true);
  with_nan.add(17, 17, std::nan(""));
  Triplets<double> empty_column = ring<double>(30, false);
  for (std::size_t k = 0; k < empty_column.column.size(); ++k)
    empty_column.value[k] *= empty_column.column[k] == 22 ? 0 : 1;
  std::vector<double> b(30, 1);
  b[29] = 1e7;
  for (const auto& triplets : {with_penalty, with_nan, empty_column, ring<double>(30, true, 0)}) {
    const fr::SolveOptions options{.max_iterations = 60};
    Vector expected_x(30);
    const fr::SolveResult expected =
        solve(ctx, triplets.matrix(ctx), Vector(b), expected_x, options);
    EXPECT_EQ(expected.converged(), expected.message.empty());
    const fr::Layout layout = splits(30)[1];
    Vector x(layout);
    const fr::SolveResult result =
        solve(ctx, distribute(ctx, triplets, layout, layout), distribute(layout, b), x, options);
    EXPECT_TRUE(result.iterations == expected.iterations && result.message == expected.message);
    EXPECT_TRUE(is_part_of(x, expected_x));
  }
}

DEVICE_TEST(DistributedSolve, OptionsThatDifferBetweenRanksThrow) {
  if (world().size() == 1) return;
  const auto layout = fr::Layout::even(world(), 60);
  const auto a = distribute(ctx, ring<double>(60, true), layout, layout);
  const Vector b = distribute(layout, support::random_values(60, 1));
  const int odd_one = world().rank() == 1 ? 1 : 0;
  Vector x(layout);
  const auto expect_refusal = [](const std::function<void()>& call) {
    EXPECT_TRUE(support::contains(support::message_of<fr::UsageError>(call), "different options"));
  };
  for (const char* setting : {"rtol=1e-9", "method=gmres", "chebyshev.degree=5"})
    expect_refusal(
        [&] { (void)solve(ctx, a, b, x, fr::parse_options(odd_one != 0 ? setting : "")); });
  expect_refusal([&] { fr::chebyshev(ctx, a, {.degree = 3 + odd_one}); });
  expect_refusal([&] { iterate(a, {.iterations = 3 + odd_one}); });
  EXPECT_TRUE(solve(ctx, a, b, x, {.keep_history = odd_one != 0}).converged());
}

TEST(DistributedSolve, EachFailedAllocationAndLaunchOfOneRankReachesAll) {
  fr::Context ctx("sim");
  const auto layout = fr::Layout::even(world(), 24);
  const Triplets<double> triplets = ring<double>(24, true);
  const bool is_faulty = world().rank() == world().size() / 2;
  const auto expect_solved = [&] {
    const auto a = distribute(ctx, triplets, layout, layout);
    Vector x(layout);
    EXPECT_TRUE(solve(ctx, a, distribute(layout, support::random_values(24, 1)), x,
                      {.precond = Precond::block_jacobi, .rtol = 0.1})
                    .converged());
  };
  EXPECT_GT(support::fail_each_in_turn(ctx, expect_solved, [] {}, is_faulty), 18);
}

}  // namespace
