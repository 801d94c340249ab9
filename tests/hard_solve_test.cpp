// Systems on which a solve could claim too much, or fail without saying why.

#include <ferrule/ferrule.hpp>

#include "problems.hpp"

namespace {

using fr::Method;
using fr::Precond;
using fr::Reason;
using support::chain;
using support::contains;
using support::grid;
using support::relative_residual;
using support::same_bits;
using support::Triplets;
using Vector = fr::Vector<double>;
using Values = std::vector<double>;

constexpr std::array methods{Method::automatic, Method::cg, Method::minres, Method::bicgstab,
                             Method::gmres};

struct Outcome : fr::SolveResult {
  Vector x;
};

Outcome solved(fr::Context& ctx, const fr::Operator<double>& a, const Vector& b,
               const fr::SolveOptions& options = {}) {
  Vector x(b.size());
  fr::SolveResult result = solve(ctx, a, b, x, options);
  return {std::move(result), std::move(x)};
}

fr::Operator<double> as_function(const fr::Operator<double>& a) {
  return {a.rows(), a.cols(),
          [a](fr::Context& ctx, const Vector& x, Vector& y) { a.apply(ctx, x, y); }};
}

Values mean_free_plus(Index n, double mean) {
  Values b(n);
  for (Index i = 0; i < n; ++i) b[i] = std::cos(static_cast<double>(i)) + mean;
  return b;
}

// |v·b| / (‖v‖·‖b‖), for a null vector v of a symmetric matrix.
double least_residual(fr::Context& ctx, const Values& null_vector, const Vector& b) {
  const Vector v(null_vector);
  return std::abs(dot(ctx, v, b)) / norm2(ctx, v) / norm2(ctx, b);
}

DEVICE_TEST(HardSolve, FreeSpringsUnderALoadNeverConverge) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const double left = trial == 0 ? 0.4 : static_cast<double>(1 + random() % 30) / 10;
    const double right = trial == 0 ? 0.7 : static_cast<double>(1 + random() % 30) / 10;
    // With the middle sign turned, the null vector is not constant.
    const double sign = trial % 2 == 0 ? 1 : -1;
    const auto a = Triplets<double>{
        3,
        3,
        {0, 0, 1, 1, 1, 2, 2},
        {0, 1, 0, 1, 2, 1, 2},
        {left, -sign * left, -sign * left, std::round(10 * (left + right)) / 10, -sign * right,
         -sign * right,
         right}}.matrix(ctx);
    const Vector b(trial % 4 < 2 ? Values{1, 2 * sign, 0} : Values{1, -sign, 1e-4});
    for (const Method method : methods) {
      SCOPED_TRACE(testing::Message() << trial << " " << to_string(method));
      const Outcome outcome = solved(ctx, a, b, {.method = method});
      EXPECT_FALSE(outcome.converged());
      EXPECT_LE(relative_residual(a, b, outcome.x), 1);
      EXPECT_LT(norm_max(ctx, outcome.x), 1e16);
      EXPECT_TRUE(trial % 4 >= 2 ||
                  !solved(ctx, as_function(a), b, {.method = method}).converged());
    }
  }
  // Here the exact solution can be stored, but it is all rounding.
  const auto a =
      Triplets<double>{2, 2, {0, 0, 1, 1}, {0, 1, 0, 1}, {1, 1, 1, 1 + 0x1p-52}}.matrix(ctx);
  Vector x(Values{-0x1p52, 0x1p52});
  EXPECT_FALSE(solve(ctx, a, Vector(Values{0, 1}), x).converged());
}

DEVICE_TEST(HardSolve, TheInteriorIsSolvedAtAnyPenalty) {
  // The five-point stencil is exact for a plane.
  constexpr Index side = 16;
  Values exact(side * side);
  for (const double penalty : {1e2, 1e4, 1e6, 9e7, 1e8, 1e9, 1e14, 1e30}) {
    Triplets<double> triplets{side * side, side * side};
    Values b(side * side);
    for (Index i = 0; i < side * side; ++i)
      exact[i] = 1 + static_cast<double>(i % side) + 2 * std::floor(static_cast<double>(i) / side);
    for (Index i = 0; i < side * side; ++i) {
      double diagonal = 4;
      for (const Index j :
           {i % side > 0 ? i - 1 : -1, (i + 1) % side > 0 ? i + 1 : -1, i - side, i + side}) {
        const bool is_inside = j >= 0 && j < side * side;
        if (is_inside) triplets.add(i, j, -1);
        b[i] -= is_inside ? exact[j] : 0;
        diagonal = is_inside ? diagonal : penalty;
      }
      triplets.add(i, i, diagonal);
      b[i] += diagonal * exact[i];
    }
    const auto a = triplets.matrix(ctx);
    for (const Method method : methods) {
      for (const Precond precond : {Precond::jacobi, Precond::chebyshev}) {
        SCOPED_TRACE(testing::Message()
                     << penalty << " " << to_string(method) << " " << to_string(precond));
        const Outcome outcome = solved(ctx, a, Vector(b), {.method = method, .precond = precond});
        EXPECT_TRUE(outcome.converged());
        EXPECT_LT(support::distance(outcome.x, Vector(exact)), 5e-6);
      }
    }
    if (penalty != 9e7) continue;
    EXPECT_GT(
        support::distance(solved(ctx, a, Vector(b), {.row_scaled_factor = 0}).x, Vector(exact)),
        0.01);
    EXPECT_TRUE(contains(solved(ctx, a, Vector(b), {.max_iterations = 12}).message, "large rows"));
  }
}

// Near an interior-point method's end. Each pair of constraints has one unknown that is off its
// bound, so only the two that are at theirs tell the constraints apart.
DEVICE_TEST(HardSolve, ConstraintsKeepTheirCouplingsToHugeDiagonals) {
  constexpr Index groups = 20;
  for (const double barrier : {1e9, 1e12}) {
    for (const double sign : {1.0, -1.0}) {
      Triplets<double> triplets{5 * groups, 5 * groups};
      Values b(5 * groups);
      Values exact(5 * groups);
      for (Index first = 0; first < 5 * groups; first += 5) {
        triplets.add(first, first, 1);
        for (const Index k : {1, 2}) {
          const Index constraint = first + 2 + k;
          triplets.add(first + k, first + k, barrier);
          triplets.add(constraint, constraint, -sign / barrier);
          for (const Index unknown : {first, first + k}) {
            triplets.add(unknown, constraint, 1);
            triplets.add(constraint, unknown, sign);
          }
          const double side = k == 1 ? 1 : -1;
          exact[first + k] = -side;
          exact[constraint] = side * barrier;
          b[constraint] = -2 * sign * side;
        }
      }
      const auto a = triplets.matrix(ctx);
      const auto expect_exact = [&](fr::Solver<double> solver) {
        Vector x(a.rows());
        const fr::SolveResult result = solver.solve(ctx, Vector(b), x);
        EXPECT_LT(support::distance(x, Vector(exact)), 1e-6) << barrier << " " << result.message;
      };
      expect_exact(fr::Solver<double>(a));
      expect_exact(fr::Solver<double>(a, {.precond = Precond::direct}));
      expect_exact(fr::Solver<double>(a, fr::direct(ctx, a)));
    }
  }
}

long double row_scaled_residual(const fr::SparseMatrix<double>& a, const Vector& b,
                                const Vector& x) {
  const Values solution = x.to_host();
  const Values right = b.to_host();
  std::vector<long double> r(right.begin(), right.end());
  Values scales(r.size());
  support::for_each_entry(a, [&](Index i, Index j, double value) {
    r[i] -= static_cast<long double>(value) * solution[j];
    scales[i] = std::max(scales[i], std::abs(value));
  });
  long double of_r = 0;
  long double of_b = 0;
  for (std::size_t i = 0; i < r.size(); ++i) {
    of_r += std::pow(r[i] / scales[i], 2);
    of_b += std::pow(right[i] / scales[i], 2);
  }
  return std::sqrt(of_r / of_b);
}

TEST(Large, AFewHugeRowsOfAPublicMatrixDoNotHideTheRest) {
  SKIP_WITHOUT_DATA();
  fr::Context ctx;
  for (const char* name :
       {"hard/maxwell_lshape4.mtx.gz", "hard/reorientation_1.mtx.gz", "matrices/1138_bus.mtx"}) {
    const auto a = fr::read_matrix<double>(support::data_folder() + "/" + name);
    std::mt19937 random(1);
    Values x(a.rows());
    for (double& entry : x) entry = static_cast<double>(random()) * 0x1p-31 - 1;
    const Vector b = support::product(ctx, a, Vector(x));
    const Outcome outcome = solved(ctx, a, b, {.max_iterations = 3000});
    EXPECT_EQ(outcome.converged(), row_scaled_residual(a, b, outcome.x) <= 1e-6) << name;
    EXPECT_TRUE(outcome.converged() || name[0] == 'h');
  }
}

DEVICE_TEST(Large, ANearMissWithScaledRowsCostsFewIterations) {
  SKIP_WITHOUT_DATA();
  const auto a = fr::read_matrix<double>(support::data_folder() + "/matrices/bcsstk18.mtx.gz");
  const Vector b = support::times_ones(ctx, a);
  const Outcome plain = solved(ctx, a, b, {.precond = fr::Precond::jacobi, .row_scaled_factor = 0});
  const Outcome scaled = solved(ctx, a, b, {.precond = fr::Precond::jacobi});
  EXPECT_GT(row_scaled_residual(a, b, plain.x), 1e-6);
  EXPECT_LE(row_scaled_residual(a, b, scaled.x), 1e-6);
  EXPECT_LE(scaled.iterations, plain.iterations + 15);
}

DEVICE_TEST(HardSolve, AFailedSolveIsFiniteAndNoWorseThanItsStart) {
  const auto column = Triplets<double>{2, 2, {0, 1}, {0, 0}, {3, 2}}.matrix(ctx);
  const Outcome outcome = solved(ctx, column, Vector(Values{1, 2}));
  EXPECT_TRUE(contains(outcome.message, "column 1 (counted from 0) of A is empty"));
  EXPECT_TRUE(std::isfinite(norm2(ctx, outcome.x)));
  EXPECT_NEAR(outcome.relative_residual, 4 / std::sqrt(65.0), 1e-3);
  EXPECT_TRUE(contains(solved(ctx, column.transpose(ctx), Vector(Values{1, 2})).message, "row 1 "));

  // CG's residual rises at first for the first, and the others are indefinite or far from normal.
  for (const auto& triplets :
       {grid<double>(12, 1e-3), chain<double>(144, -3), chain<double>(144, 0.01, 1.9, -0.4)}) {
    const auto a = triplets.matrix(ctx);
    Values load(144, 1);
    load[0] = 2;
    const Vector b(load);
    for (const Method method : methods) {
      for (const Index limit : {1, 4, 30}) {
        const Outcome cut =
            solved(ctx, a, b, {.method = method, .max_iterations = limit, .restart = 5});
        const long double actual = relative_residual(a, b, cut.x);
        EXPECT_LE(actual, 1 + 1e-12) << to_string(method) << " " << limit;
        EXPECT_NEAR(static_cast<double>(actual), cut.relative_residual, 1e-9);
      }
    }
  }
}

DEVICE_TEST(HardSolve, WithNoToleranceItReturnsTheIterateThatWasAskedFor) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:30");
  const Vector b(Values(900, 1));
  for (const Method method : {Method::cg, Method::bicgstab}) {
    const Outcome outcome = solved(ctx, a, b, {.method = method, .rtol = 0, .max_iterations = 1});
    const auto step = iterate(a, fr::jacobi(ctx, a), {.method = method, .iterations = 1});
    EXPECT_GT(outcome.relative_residual, 1);
    EXPECT_TRUE(same_bits(outcome.x.to_host(), support::product(ctx, step, b).to_host()));
  }
}

DEVICE_TEST(HardSolve, ANeumannProblemWithNoSolutionGetsTheLeastResidual) {
  const Vector b(mean_free_plus(400, 0.01));
  const double least = least_residual(ctx, Values(400, 1), b);
  const auto a = grid<double>(20, 0).matrix(ctx);
  for (const Method method : methods) {
    for (const Precond precond : {Precond::none, Precond::amg}) {
      const Outcome outcome = solved(ctx, a, b, {.method = method, .precond = precond});
      EXPECT_EQ(outcome.reason, Reason::inconsistent) << to_string(method) << to_string(precond);
      EXPECT_TRUE(contains(outcome.message, "b does not sum to zero"));
      EXPECT_LT(outcome.iterations, 500);
      EXPECT_NEAR(static_cast<double>(relative_residual(a, b, outcome.x)), least, 1e-9);
    }
  }
  // No entries show a function's null space, nor one that is not constant.
  const fr::SolveOptions minres{.method = Method::minres, .precond = Precond::none};
  EXPECT_NEAR(solved(ctx, as_function(a), b, minres).relative_residual, least, 0.01 * least);
  Values signs = support::random_values(400, 1);
  for (double& sign : signs) sign = sign < 0 ? -1 : 1;
  auto flipped = a.clone(ctx);
  const fr::Diagonal<double> d{Vector(signs)};
  flipped.scale_rows(ctx, d);
  flipped.scale_columns(ctx, d);
  const Vector flipped_b = support::product(ctx, d, b);
  EXPECT_NEAR(static_cast<double>(
                  relative_residual(flipped, flipped_b, solved(ctx, flipped, flipped_b, minres).x)),
              least, 0.01 * least);
}

DEVICE_TEST(HardSolve, AWrongClaimEndsEarlyAndIsNamed) {
  const auto regular = fr::model_problem<double>(ctx, "poisson2d:30");
  const Vector b(mean_free_plus(900, 0.3));
  for (const Method method : methods) {
    const Outcome outcome =
        solved(ctx, regular, b, {.method = method, .constant_null_space = true});
    EXPECT_TRUE(contains(outcome.message, "A*1 is not zero")) << to_string(method);
    EXPECT_TRUE(outcome.iterations < 200 && outcome.relative_residual <= 1) << outcome.iterations;
  }
  // The claim does no harm where the solution has mean zero.
  Vector x(mean_free_plus(900, 0));
  shift(ctx, -dot(ctx, x, Vector(Values(900, 1))) / 900, x);
  const auto helmholtz = grid<double>(30, 0.5).matrix(ctx);
  EXPECT_TRUE(
      solved(ctx, helmholtz, support::product(ctx, helmholtz, x), {.constant_null_space = true})
          .converged());

  const auto convection = chain<double>(900, 0.01, 0.5, 1.5).matrix(ctx);
  for (const Method method : {Method::cg, Method::minres}) {
    for (const auto& a : {fr::Operator<double>(convection), as_function(convection)}) {
      const Outcome outcome = solved(ctx, a, b, {.method = method});
      EXPECT_TRUE(contains(outcome.message, "not symmetric"))
          << to_string(method) << outcome.iterations;
      EXPECT_LT(outcome.iterations, 1000);
    }
  }
}

DEVICE_TEST(HardSolve, CgKeepsItsPatienceWhereOnlyBoundaryRowsAreUnsymmetric) {
  Triplets<double> triplets{1000, 1000};
  Values b(1000, 1);
  for (Index i = 0; i < 1000; ++i) {
    const bool is_end = i == 0 || i == 999;
    triplets.add(i, i, is_end ? 1 : 2);
    if (is_end) b[i] = 0;
    for (Index j = i - 1; j <= i + 1 && !is_end; j += 2) triplets.add(i, j, -1);
  }
  const Outcome outcome = solved(ctx, triplets.matrix(ctx), Vector(b), {.method = Method::cg});
  EXPECT_TRUE(outcome.converged() && outcome.iterations > 400) << outcome.iterations;
}

DEVICE_TEST(HardSolve, AutoAsksWhatThePreconditionerIs) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:20");
  const Vector b(Values(400, 1));
  const auto first_method = [&](const fr::Operator<double>& m) {
    Vector x(400);
    const fr::SolveResult result = solve(ctx, a, m, b, x);
    EXPECT_TRUE(result.converged() && result.iterations < 100 && result.attempts.size() == 1);
    return result.attempts.at(0).method;
  };
  const fr::Operator<double> gauss_seidel(400, 400, [](fr::Context&, const Vector& r, Vector& z) {
    const auto in = read(r).on_host();
    const auto out = write(z).on_host();
    for (Index i = 0; i < 400; ++i)
      out[i] = (in[i] + (i % 20 > 0 ? out[i - 1] : 0) + (i >= 20 ? out[i - 20] : 0)) / 4;
  });
  EXPECT_EQ(first_method(gauss_seidel), Method::bicgstab);
  EXPECT_EQ(first_method(as_function(fr::chebyshev(ctx, a))), Method::cg);
  EXPECT_EQ(first_method(as_function(iterate(a, {.method = Method::cg}))), Method::gmres);
}

DEVICE_TEST(HardSolve, BicgstabVariesItsShadowAfterABreakdown) {
  const auto a = Triplets<double>{5, 5, {1, 2, 3, 4, 0}, {0, 1, 2, 3, 4}, Values(5, 1)}.matrix(ctx);
  const Outcome outcome =
      solved(ctx, a, Vector(Values{1, 0, 0, 0, 0}), {.method = Method::bicgstab});
  EXPECT_TRUE(outcome.converged());
  EXPECT_LT(support::distance(outcome.x, Vector(Values{0, 0, 0, 0, 1})), 1e-8);
}

DEVICE_TEST(HardSolve, MinusAMatrixTakesAsManyIterations) {
  Triplets<double> triplets = grid<double>(20, 0.01);
  const auto a = triplets.matrix(ctx);
  for (double& value : triplets.value) value = -value;
  const Vector b(support::random_values(400, 1));
  for (const Method method : {Method::cg, Method::minres}) {
    for (const Precond precond :
         {Precond::jacobi, Precond::block_jacobi, Precond::chebyshev, Precond::amg}) {
      const fr::SolveOptions options{.method = method, .precond = precond};
      const Outcome negative = solved(ctx, triplets.matrix(ctx), b, options);
      EXPECT_TRUE(negative.converged()) << to_string(method) << " " << to_string(precond);
      EXPECT_EQ(negative.iterations, solved(ctx, a, b, options).iterations);
    }
  }
}

DEVICE_TEST(HardSolve, NamesTheFirstRowThatIsNotFinite) {
  Triplets<double> triplets = chain<double>(30, 1);
  const auto healthy = triplets.matrix(ctx);
  triplets.add(21, 20, std::nan(""));
  triplets.add(12, 13, HUGE_VAL);
  Values bad(30, 1);
  EXPECT_TRUE(contains(solved(ctx, triplets.matrix(ctx), Vector(bad)).message,
                       "row 12 (counted from 0) of A"));
  bad[7] = bad[9] = std::nan("");
  EXPECT_TRUE(contains(solved(ctx, healthy, Vector(bad)).message, "row 7 (counted from 0) of b"));
  Vector x(bad);
  EXPECT_TRUE(contains(solve(ctx, healthy, Vector(Values(30, 1)), x).message,
                       "row 7 (counted from 0) of the first x"));
}

DEVICE_TEST(HardSolve, AMatrixAsItsOwnPreconditionerGetsAHint) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:20");
  const Vector b(support::random_values(400, 1));
  Vector x(400);
  const fr::SolveResult result = solve(ctx, a, a.clone(ctx), b, x);
  EXPECT_TRUE(result.converged() && contains(result.message, "amg"));
  fill(ctx, x, 0);
  EXPECT_EQ(solve(ctx, a, fr::jacobi(ctx, a), b, x).message, "");
}

DEVICE_TEST(HardSolve, AMonitorCannotUseItsOwnSolver) {
  const auto a = fr::model_problem<double>(ctx, "poisson2d:20");
  const Vector b(Values(400, 1));
  std::optional<fr::Solver<double>> solver;
  const auto monitor = [&](Index iteration, double) {
    if (iteration == 2) {
      Vector y(400);
      EXPECT_THROW((void)solver->solve(ctx, b, y), fr::UsageError);
      EXPECT_THROW(solver->set_near_null_space({}), fr::UsageError);
      EXPECT_THROW(solver->set_tolerance(1), fr::UsageError);
    }
    if (iteration == 3) *solver = fr::Solver<double>(a);
    return true;
  };
  solver.emplace(a, fr::SolveOptions{.precond = Precond::amg, .monitor = monitor});
  Vector x(400);
  EXPECT_TRUE(solver->solve(ctx, b, x).converged());
  EXPECT_TRUE(same_bits(x.to_host(), solved(ctx, a, b, {.precond = Precond::amg}).x.to_host()));
}

TEST(Large, AnInterruptComesWithinTwoLongIterations) {
  fr::Context ctx("host");
  const auto a = fr::model_problem<double>(ctx, "poisson2d:500");
  int products = 0;
  int at_last_call = 1;  // finds the scaling
  const fr::Operator<double> counted(a.rows(), a.cols(),
                                     [&](fr::Context& target, const Vector& x, Vector& y) {
                                       ++products;
                                       a.apply(target, x, y);
                                     },
                                     {.recordable = true});
  const auto interrupt = [&] {
    EXPECT_LE(products - std::exchange(at_last_call, products), 2);
    if (products > 10) throw std::range_error("enough");
  };
  EXPECT_THROW(solved(ctx, counted, Vector(Values(a.rows(), 1)),
                      {.method = Method::gmres, .restart = 200, .interrupt = interrupt}),
               std::range_error);
}

TEST(HardSolve, ASpoiledRecordingFallsBackToPlainLaunches) {
  fr::Context ctx("sim");
  const auto a = fr::model_problem<double>(ctx, "poisson2d:30");
  const Vector b(support::random_values(900, 1));
  for (const Method method : methods) {
    const Values expected = solved(ctx, a, b, {.method = method}).x.to_host();
    fr::detail::invalidate_recording(ctx, 1);
    EXPECT_TRUE(same_bits(solved(ctx, a, b, {.method = method}).x.to_host(), expected));
  }
}

}  // namespace
