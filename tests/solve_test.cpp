#include <ferrule/io/model_problems.hpp>
#include <ferrule/solve/solver.hpp>

#include "problems.hpp"

namespace {

using fr::Method;
using fr::Precond;
using fr::Reason;
using support::chain;
using support::number;
using support::relative_residual;
using support::same_bits;
using support::times_ones;
using support::Triplets;
using Vector = fr::Vector<double>;
using Values = std::vector<double>;

constexpr std::array methods{Method::cg, Method::minres, Method::bicgstab, Method::gmres};
constexpr std::array methods_and_auto{Method::automatic, Method::cg, Method::minres,
                                      Method::bicgstab, Method::gmres};

DEVICE_TEST(Solve, EveryMethodAndPreconditionerConvergesWithTheSameBits) {
  fr::Context host("host", {.threads = 1});
  support::for_each_number([&]<class T>(T) {
    const double rtol = sizeof(fr::Real<T>) == 4 ? 1e-4 : 1e-10;
    for (const Method method : methods) {
      const bool is_hermitian = method == Method::cg || method == Method::minres;
      const T forward = number<T>(0.8, 0.3);
      const auto a =
          chain<T>(100, 0.2, forward, is_hermitian ? fr::conj(forward) : number<T>(0.95, 0.1))
              .matrix(ctx);
      const fr::Vector<T> b(support::random_numbers<T>(100, 1));
      for (const Precond precond :
           {Precond::none, Precond::jacobi, Precond::block_jacobi, Precond::chebyshev}) {
        SCOPED_TRACE(std::string(to_string(method)) + " " + to_string(precond));
        const fr::SolveOptions options{
            .method = method, .precond = precond, .rtol = rtol, .restart = 12};
        fr::Vector<T> x(100);
        fr::Vector<T> x_on_host(100);
        const fr::SolveResult result = solve(ctx, a, b, x, options);
        EXPECT_EQ(result.reason, Reason::converged);
        EXPECT_LE(relative_residual(a, b, x), 1.01 * rtol);
        EXPECT_LT(result.iterations, 80);
        EXPECT_EQ(result.iterations, solve(host, a, b, x_on_host, options).iterations);
        EXPECT_TRUE(same_bits(x.to_host(), x_on_host.to_host()));
      }
    }
  });
}

// Positive definite, with about twice that many couplings in a row.
template <class T>
Triplets<T> springs(Index rows, Index per_row, bool is_banded) {
  Triplets<T> triplets{rows, rows};
  std::mt19937_64 random(rows);
  for (Index i = 0; i < rows; ++i) {
    triplets.add(i, i, number<T>(1e-3));
    for (Index k = 0; k < per_row; ++k) {
      const Index j = i + 1 + 5 * k + (is_banded ? 0 : static_cast<Index>(random() % 5));
      if (j >= rows) break;
      triplets.add(i, i, T{1});
      triplets.add(j, j, T{1});
      triplets.add(i, j, number<T>(-0.999, 0.02));
      triplets.add(j, i, number<T>(-0.999, -0.02));
    }
  }
  return triplets;
}

// They give one team and many, two rows to a thread, and rows that a thread holds whole or in part.
ACCELERATOR_TEST(Large, CgInOneLaunchHasTheHostsBits) {
  fr::Context host("host", {.threads = 1});
  const fr::SolveOptions options{
      .method = Method::cg, .precond = Precond::jacobi, .rtol = 0, .max_iterations = 55};
  support::for_each_number([&]<class T>(T) {
    for (const auto& [rows, per_row, is_banded] : {std::tuple{60, 2, false},
                                                   {2000, 3, true},
                                                   {2100, 9, true},
                                                   {1500, 11, false},
                                                   {1500, 20, false},
                                                   {5000, 40, false},
                                                   {32'768, 2, true},
                                                   {40'001, 2, true}}) {
      SCOPED_TRACE(std::to_string(rows) + " rows, " + std::to_string(per_row));
      const auto a = springs<T>(rows, per_row, is_banded).matrix(ctx);
      const fr::Vector<T> b(support::random_numbers<T>(rows, 1));
      fr::Vector<T> x(rows);
      fr::Vector<T> x_on_host(rows);
      EXPECT_EQ(solve(ctx, a, b, x, options).iterations,
                solve(host, a, b, x_on_host, options).iterations);
      EXPECT_TRUE(same_bits(x.to_host(), x_on_host.to_host()));
    }
  });
}

DEVICE_TEST(Solve, AFunctionServesAsOperatorAndPreconditioner) {
  const auto a = fr::model_problem<double>(ctx, "diffusion3d:6");
  const Vector b = times_ones(ctx, a);
  Vector weights(Values(a.rows(), 1));
  pointwise_divide(ctx, weights, a.diagonal(ctx), weights);
  for (const Method method : methods) {
    Vector expected(a.rows());
    const Index iterations = solve(ctx, a, b, expected, {.method = method}).iterations;
    for (const bool recordable : {false, true}) {
      SCOPED_TRACE(std::string(to_string(method)) + (recordable ? " recorded" : ""));
      const auto multiply = [&](fr::Context& target, const Vector& x, Vector& y) {
        a.apply(target, x, y);
        EXPECT_TRUE(recordable || std::isfinite(norm2(target, y)));
      };
      const fr::Operator<double> function(a.diagonal(ctx), multiply, {.recordable = recordable});
      Vector x(a.rows());
      EXPECT_EQ(solve(ctx, function, b, x, {.method = method}).iterations, iterations);
      EXPECT_TRUE(same_bits(x.to_host(), expected.to_host()));
      EXPECT_EQ(adot(ctx, function, x, b), adot(ctx, a, x, b));

      const fr::Operator<double> jacobi(a.rows(), a.rows(),
                                        [&](fr::Context& target, const Vector& r, Vector& z) {
                                          pointwise_multiply(target, weights, r, z);
                                        },
                                        {.recordable = recordable});
      x = Vector(a.rows());
      const fr::SolveResult result = solve(ctx, a, jacobi, b, x, {.method = method});
      EXPECT_TRUE(result.converged() && result.precond == Precond::user);
      EXPECT_LE(std::abs(result.iterations - iterations), 1);
    }
  }
}

DEVICE_TEST(Solve, GmresTakesAPreconditionerThatVaries) {
  const auto a = chain<double>(200, 0.01, 0.9, 1.05).matrix(ctx);
  fr::Solver<double> inner(a, {.method = Method::bicgstab, .rtol = 0.1});
  const fr::Operator<double> rough(200, 200, [&](fr::Context& target, const Vector& r, Vector& z) {
    fill(target, z, 0);
    (void)inner.solve(target, r, z);
  });
  Vector x(200);
  const fr::SolveResult result =
      solve(ctx, a, rough, times_ones(ctx, a), x, {.method = Method::gmres});
  EXPECT_TRUE(result.converged());
  EXPECT_LE(result.iterations, 9);
}

DEVICE_TEST(Solve, TinySystemsAndZeroRightSides) {
  for (const Method method : methods_and_auto) {
    Vector none;
    EXPECT_TRUE(
        solve(ctx, fr::SparseMatrix<double>(), Vector(), none, {.method = method}).converged());
    Vector one(1);
    EXPECT_TRUE(solve(ctx, Triplets<double>{1, 1, {0}, {0}, {-4}}.matrix(ctx), Vector(Values{2}),
                      one, {.method = method})
                    .converged());
    EXPECT_DOUBLE_EQ(one.to_host()[0], -0.5);
    EXPECT_FALSE(
        solve(ctx, Triplets<double>{1, 1}.matrix(ctx), Vector(Values{2}), one, {.method = method})
            .converged());
    Vector guess(Values(10, 3));
    const fr::SolveResult result =
        solve(ctx, chain<double>(10, 1).matrix(ctx), Vector(10), guess, {.method = method});
    EXPECT_TRUE(result.converged() && result.iterations == 0 && result.relative_residual == 0);
    EXPECT_EQ(guess.to_host(), Values(10, 0));
  }
}

DEVICE_TEST(Solve, ExtremeScalesChangeNothing) {
  const Triplets<double> plain = chain<double>(40, 0.5);
  for (const Method method : methods) {
    for (const Precond precond : {Precond::none, Precond::jacobi}) {
      Index usual = -1;
      for (const auto& [a_exponent, b_exponent] :
           {std::pair{0, 0}, {0, -997}, {0, 997}, {-997, -997}, {997, 997}, {990, 0}, {-990, 0}}) {
        SCOPED_TRACE(testing::Message()
                     << to_string(method) << to_string(precond) << a_exponent << " " << b_exponent);
        Triplets<double> scaled = plain;
        for (double& value : scaled.value) value = std::ldexp(value, a_exponent);
        Vector b(support::random_values(40, 1));
        scale(ctx, std::ldexp(1.0, b_exponent), b);
        Vector x(40);
        const auto a = scaled.matrix(ctx);
        const fr::SolveResult result = solve(ctx, a, b, x, {.method = method, .precond = precond});
        EXPECT_TRUE(result.converged());
        EXPECT_LE(relative_residual(a, b, x), 1.01e-8);
        usual = usual < 0 ? result.iterations : usual;
        EXPECT_LE(std::abs(result.iterations - usual), 1);
      }
    }
  }
}

DEVICE_TEST(Solve, NeverClaimsWhatItHasNotReached) {
  Triplets<double> badly_scaled = chain<double>(30, 1e-3, 0.5, 1.4);
  for (std::size_t k = 0; k < badly_scaled.row.size(); ++k)
    badly_scaled.value[k] *= std::pow(1e3, badly_scaled.row[k] % 9);
  Triplets<double> with_nan = chain<double>(30, 1);
  with_nan.value[11] = std::nan("");
  Triplets<double> swap_pairs{30, 30};
  for (Index i = 0; i < 30; ++i) swap_pairs.add(i, i ^ 1, i % 2 == 0 ? 1 : -1);
  // Singular and inconsistent; indefinite; with no entries; and the three above.
  for (const auto& triplets : {chain<double>(30, 0), chain<double>(30, -4),
                               Triplets<double>{30, 30}, badly_scaled, with_nan, swap_pairs}) {
    const auto a = triplets.matrix(ctx);
    const Vector b(support::random_values(30, 2));
    for (const Method method : methods_and_auto) {
      for (const Precond precond : {Precond::jacobi, Precond::block_jacobi, Precond::chebyshev}) {
        SCOPED_TRACE(testing::Message()
                     << to_string(method) << " " << to_string(precond) << " " << a.nnz());
        Vector x(30);
        const fr::SolveResult result =
            solve(ctx, a, b, x, {.method = method, .precond = precond, .max_iterations = 100});
        const long double actual = relative_residual(a, b, x);
        EXPECT_TRUE(result.converged() ? actual < 2e-8 : !(actual < 5e-9)) << actual;
        EXPECT_EQ(result.reason == Reason::not_finite, std::isnan(actual));
        EXPECT_TRUE(std::isfinite(norm2(ctx, x)));
      }
    }
  }
}

DEVICE_TEST(Solve, EachEndHasItsReason) {
  const auto definite = chain<double>(60, 0.1).matrix(ctx);
  const Vector b(support::random_values(60, 3));
  const auto reason = [&](const fr::SparseMatrix<double>& a, const fr::SolveOptions& options) {
    Vector x(60);
    return solve(ctx, a, b, x, options).reason;
  };
  EXPECT_EQ(reason(definite, {.max_iterations = 3}), Reason::iteration_limit);
  EXPECT_EQ(reason(definite, {.max_iterations = 0}), Reason::iteration_limit);
  EXPECT_EQ(reason(definite, {.rtol = 1e-30}), Reason::stagnation);
  EXPECT_EQ(reason(definite, {.rtol = 0, .atol = 1e-6}), Reason::converged);
  EXPECT_EQ(reason(chain<double>(60, -1).matrix(ctx), {.method = Method::cg}), Reason::indefinite);
  EXPECT_EQ(reason(chain<double>(60, 0).matrix(ctx), {.constant_null_space = true}),
            Reason::inconsistent);
  EXPECT_THROW(reason(definite, {.rtol = -1}), fr::UsageError);
  EXPECT_THROW(reason(definite, {.restart = 0}), fr::UsageError);
  EXPECT_THROW(reason(chain<double>(59, 1).matrix(ctx), {}), fr::UsageError);
  EXPECT_THROW(reason(Triplets<double>{60, 61}.matrix(ctx), {}), fr::UsageError);
  Vector same(60);
  EXPECT_THROW((void)solve(ctx, definite, same, same), fr::UsageError);
}

DEVICE_TEST(Solve, AutoMovesOnWhenItsChoiceFails) {
  const auto a = chain<double>(60, -1).matrix(ctx);
  Vector x(60);
  const fr::SolveResult result =
      solve(ctx, a, Vector(support::random_values(60, 3)), x, {.precond = fr::Precond::jacobi});
  ASSERT_EQ(result.attempts.size(), 2U);
  EXPECT_TRUE(result.attempts[0].method == Method::cg &&
              result.attempts[0].reason == Reason::indefinite);
  EXPECT_TRUE(result.converged() && result.method == Method::minres);
  EXPECT_EQ(result.iterations, result.attempts[0].iterations + result.attempts[1].iterations);
}

DEVICE_TEST(Solve, AMonitorStopsItAndTheHistoryFollowsIt) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:20");
  const Vector b = times_ones(ctx, a);
  for (const Method method : methods) {
    Values seen;
    const auto monitor = [&](Index iteration, double residual) {
      seen.push_back(residual);
      return iteration < 21;
    };
    Vector stopped(400);
    Vector limited(400);
    EXPECT_EQ(
        solve(ctx, a, b, stopped, {.method = method, .restart = 8, .monitor = monitor}).reason,
        Reason::stopped);
    const fr::SolveResult result =
        solve(ctx, a, b, limited,
              {.method = method, .max_iterations = 21, .restart = 8, .keep_history = true});
    EXPECT_TRUE(same_bits(stopped.to_host(), limited.to_host()));
    ASSERT_EQ(seen.size(), 21U);
    ASSERT_EQ(result.history.size(), 22U);
    for (std::size_t k = 0; k < seen.size(); ++k)
      EXPECT_DOUBLE_EQ(seen[k], result.history[k + 1] / result.history[0]);
    EXPECT_NEAR(result.history.back() / result.residual, 1, 1e-6);
  }
}

DEVICE_TEST(Solve, AMonitorSeesTheCurrentSolutionAndAnInterruptAbandonsIt) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:20");
  const Vector b = times_ones(ctx, a);
  for (const Method method : methods) {
    std::optional<fr::Solver<double>> solver;
    std::vector<Values> seen;
    const auto monitor = [&](Index, double) {
      seen.push_back(solver->current_solution(ctx).to_host());
      return true;
    };
    solver.emplace(a, fr::SolveOptions{
                          .method = method, .max_iterations = 7, .restart = 4, .monitor = monitor});
    Vector x(400);
    (void)solver->solve(ctx, b, x);
    EXPECT_THROW(solver->current_solution(ctx), fr::UsageError);
    for (const Index count : {2, 7}) {
      Vector limited(400);
      (void)solve(ctx, a, b, limited, {.method = method, .max_iterations = count, .restart = 4});
      EXPECT_TRUE(same_bits(seen.at(count - 1), limited.to_host())) << to_string(method) << count;
    }
    const auto interrupt = [] { throw std::range_error("enough"); };
    EXPECT_THROW((void)solve(ctx, a, b, x,
                             {.method = method, .rtol = 0, .restart = 4, .interrupt = interrupt}),
                 std::range_error);
  }
}

DEVICE_TEST(Solve, ASolverFollowsNewValuesAndStartsFromTheGuess) {
  auto a = chain<double>(100, 0.05).matrix(ctx);
  fr::Solver<double> solver(a, {.precond = fr::Precond::jacobi});
  const Vector b(support::random_values(100, 4));
  Vector x(100);
  const Index iterations = solver.solve(ctx, b, x).iterations;
  EXPECT_EQ(solver.solve(ctx, b, x).iterations, 0);
  fill(ctx, x, 0);
  const Index allocations = ctx.device().counters().allocations;
  EXPECT_EQ(solver.solve(ctx, b, x).iterations, iterations);
  EXPECT_EQ(ctx.device().counters().allocations, allocations);
  const fr::Diagonal<double> d(Vector(support::random_values(100, 5)));
  a.scale_rows(ctx, d);
  a.scale_columns(ctx, d);
  EXPECT_LE(solver.solve(ctx, b, x).iterations, 2 * iterations);
  EXPECT_LE(relative_residual(a, b, x), 1.01e-8);
}

DEVICE_TEST(Solve, APureNeumannProblemGetsTheMeanFreeSolution) {
  const auto a = chain<double>(25, 0).matrix(ctx);
  Values exact(25);
  for (Index i = 0; i < 25; ++i) exact[i] = static_cast<double>(i - 12);
  Vector b(25);
  a.apply(ctx, Vector(exact), b);
  for (const Method method : methods_and_auto) {
    Vector x(Values(25, 100));
    EXPECT_TRUE(solve(ctx, a, b, x, {.method = method, .rtol = 1e-11, .constant_null_space = true})
                    .converged());
    axpy(ctx, -1, Vector(exact), x);
    EXPECT_LT(norm_max(ctx, x), 1e-7) << to_string(method);
  }
}

DEVICE_TEST(Solve, PenaltyRowsDoNotHideTheInterior) {
  for (const double penalty : {1e12, 1e30, 1e200}) {
    Triplets<double> triplets{21, 21};
    for (Index i = 0; i < 21; ++i) {
      triplets.add(i, i, i == 0 || i == 20 ? penalty : 2);
      if (i > 0) triplets.add(i, i - 1, -1);
      if (i < 20) triplets.add(i, i + 1, -1);
    }
    Values b(21);
    b[20] = 20 * penalty;
    for (const Method method : methods_and_auto) {
      Vector x(Values(21, 7));
      EXPECT_TRUE(solve(ctx, triplets.matrix(ctx), Vector(b), x, {.method = method}).converged());
      const Values solution = x.to_host();
      for (Index i = 0; i < 21; ++i)
        EXPECT_NEAR(solution[i], static_cast<double>(i), 1e-5) << to_string(method) << penalty;
    }
  }
}

TEST(Solve, SurvivesEachFailedAllocationAndLaunchWithNoLeak) {
  const auto attempt = [](fr::Context& ctx, Method method) {
    const auto a = chain<double>(50, 0.1).matrix(ctx);
    Vector x(50);
    return solve(ctx, a, times_ones(ctx, a), x,
                 {.method = method, .precond = Precond::block_jacobi})
        .converged();
  };
  const auto bytes_in_use = [] {
    return fr::Device("sim").counters().bytes_in_use + fr::Device("host").counters().bytes_in_use;
  };
  fr::Context ctx("sim");
  attempt(ctx, Method::cg);  // the context keeps its scratch
  const Index before = bytes_in_use();
  const auto expect_no_leak = [&] {
    ctx.synchronize();
    EXPECT_EQ(bytes_in_use(), before);
  };
  for (const Method method : methods) {
    const auto expect_solved = [&] { EXPECT_TRUE(attempt(ctx, method)); };
    EXPECT_GT(support::fail_each_in_turn(ctx, expect_solved, expect_no_leak), 13);
  }
}

}  // namespace
