#include <ferrule/ferrule.hpp>

#include "problems.hpp"

namespace {

using fr::Method;
using fr::Precond;
using support::chain;
using support::contains;
using support::grid;
using support::message_of;
using support::number;
using support::product;
using support::relative_residual;
using support::same_bits;
using Vector = fr::Vector<double>;

constexpr std::array methods{Method::cg, Method::minres, Method::bicgstab, Method::gmres};
constexpr std::array kinds{Precond::jacobi, Precond::block_jacobi, Precond::chebyshev,
                           Precond::amg};

template <class T>
fr::Preconditioner<T> make(fr::Context& ctx, Precond kind, const fr::SparseMatrix<T>& a) {
  switch (kind) {
    case Precond::jacobi:
      return fr::jacobi(ctx, a);
    case Precond::block_jacobi:
      return fr::block_jacobi(ctx, a);
    case Precond::chebyshev:
      return fr::chebyshev(ctx, a);
    default:
      return fr::amg(ctx, a);
  }
}

template <class T>
std::pair<fr::SolveResult, std::vector<T>> solved(fr::Context& ctx, fr::Solver<T>& solver,
                                                  const fr::Vector<T>& b) {
  fr::Vector<T> x(b.size());
  fr::SolveResult result = solver.solve(ctx, b, x);
  EXPECT_TRUE(result.converged()) << to_string(result.reason);
  return {std::move(result), x.to_host()};
}

// Fails its kernel, as any later one of the context then does.
void fail_a_kernel(fr::Context& ctx) {
  Vector x(1);
  fr::Diagonal<double>(Vector(1)).solve(ctx, x, x);
}

DEVICE_TEST(Preconditioners, AFactoryGivesTheBitsOfItsShorthand) {
  const auto a = grid<double>(20, 0.01).matrix(ctx);
  const Vector b(support::random_values(400, 1));
  for (const Precond kind : kinds) {
    SCOPED_TRACE(to_string(kind));
    fr::Solver<double> by_option(a, {.precond = kind});
    const auto [expected, expected_x] = solved(ctx, by_option, b);
    for (const auto& m : {make(ctx, kind, a), make_preconditioner(ctx, a, {.precond = kind})}) {
      fr::Solver<double> by_factory(a, m);
      const auto [result, x] = solved(ctx, by_factory, b);
      EXPECT_TRUE(result.method == Method::cg && same_bits(x, expected_x));
      EXPECT_TRUE(same_bits(result.levels, expected.levels));
      EXPECT_EQ(m.report().name, to_string(kind));
    }
  }
}

DEVICE_TEST(Preconditioners, EachHasItsAdjointAndKnowsWhetherItIsHermitian) {
  support::for_each_number([&]<class T>(T) {
    const T forward = number<T>(0.8, 0.3);
    auto skewed = chain<T>(600, 0.2, forward, number<T>(0.95, 0.1));
    skewed.add(7, 7, number<T>(0.5, 0.5));
    for (const bool is_hermitian : {false, true}) {
      const auto a =
          (is_hermitian ? chain<T>(600, 0.2, forward, fr::conj(forward)) : skewed).matrix(ctx);
      for (const Precond kind : kinds) {
        SCOPED_TRACE(to_string(kind));
        const auto m = make(ctx, kind, a);
        EXPECT_LT(support::adjoint_error(ctx, m), 20 * support::epsilon<T>);
        const fr::OperatorTraits traits = m.traits(ctx);
        EXPECT_EQ(traits.hermitian,
                  is_hermitian || (kind == Precond::jacobi && !fr::is_complex<T>));
        EXPECT_TRUE(traits.recordable && traits.linear && !traits.depends_on_split);
      }
    }
  });
}

DEVICE_TEST(Preconditioners, EachLagsUntilItIsRefreshedAndThenSolversAndGraphsFollow) {
  const Vector b(support::random_values(400, 1));
  const auto later = grid<double>(20, 0.001).matrix(ctx);
  for (const Precond kind : kinds) {
    SCOPED_TRACE(to_string(kind));
    auto a = grid<double>(20, 3).matrix(ctx);
    fr::Preconditioner<double> m = make(ctx, kind, a);
    const fr::Operator<double> inner = iterate(later, m, {.method = Method::cg, .iterations = 2});
    Vector z(400);
    Vector y(400);
    fr::Graph graph([&](fr::Context& target) { m.apply(target, b, z); });
    fr::Graph nested([&](fr::Context& target) { inner.apply(target, b, y); });
    fr::Solver<double> solver(a, m);
    const std::vector<double> first = product(ctx, m, b).to_host();
    nested.replay(ctx);
    solved(ctx, solver, b);

    a.set_values(ctx, later.values());
    graph.replay(ctx);
    EXPECT_TRUE(same_bits(z.to_host(), first));
    EXPECT_LE(relative_residual(later, b, Vector(solved(ctx, solver, b).second)), 1.01e-8);

    m.refresh(ctx);
    graph.replay(ctx);
    nested.replay(ctx);
    EXPECT_FALSE(same_bits(z.to_host(), first));
    EXPECT_TRUE(same_bits(z.to_host(), product(ctx, m, b).to_host()));
    EXPECT_TRUE(same_bits(y.to_host(), product(ctx, inner, b).to_host()));
    fr::Solver<double> fresh(later, m);
    EXPECT_TRUE(same_bits(solved(ctx, solver, b).second, solved(ctx, fresh, b).second));
    // Multigrid keeps its aggregates.
    if (kind != Precond::amg) {
      EXPECT_TRUE(same_bits(z.to_host(), product(ctx, make(ctx, kind, later), b).to_host()));
    }
  }
}

DEVICE_TEST(Preconditioners, TheirOptionsTakeEffect) {
  const auto a = grid<double>(40, 1e-3).matrix(ctx);
  const Vector b(support::random_values(1600, 1));
  const auto iterations = [&](const fr::Operator<double>& m) {
    fr::Solver<double> solver(a, m, {.method = Method::cg});
    return solved(ctx, solver, b).first.iterations;
  };
  const Index usual = iterations(fr::amg(ctx, a));
  EXPECT_GT(iterations(fr::amg(ctx, a, {.smoother = {.degree = 1}})), usual);
  EXPECT_LT(iterations(fr::amg(ctx, a, {.smoother = {.degree = 5}})), usual);
  EXPECT_GT(iterations(fr::amg(ctx, a, {.prolongator_damping = 0})), usual);
  EXPECT_GT(iterations(fr::amg(ctx, a, {.max_levels = 1})), 3 * usual);
  const auto levels = [&](const fr::AmgOptions& options) {
    return fr::amg(ctx, a, options).report().levels;
  };
  EXPECT_LE(levels({.coarsest_rows = 10}).back().rows, 10);
  EXPECT_EQ(levels({.coarsest_rows = 10, .max_levels = 2}).size(), 2U);
  EXPECT_GT(levels({.strength_threshold = 0.9}).at(1).rows, levels({}).at(1).rows);
  EXPECT_LT(2 * iterations(fr::chebyshev(ctx, a, {.degree = 9, .lowest_share = 0.005})),
            iterations(fr::chebyshev(ctx, a)));

  // One block is the inverse, and the moduli of a negative diagonal turn the sign.
  const auto small = chain<double>(20, -30).matrix(ctx);
  const Vector x(support::random_values(20, 2));
  EXPECT_LT(support::distance(
                product(ctx, fr::block_jacobi(ctx, small, {.block_size = 20}) * small, x), x),
            1e-14);
  EXPECT_EQ(product(ctx, fr::jacobi(ctx, small, {.absolute = true}), x).to_host(),
            product(ctx, -fr::jacobi(ctx, small), x).to_host());

  EXPECT_TRUE(
      contains(message_of<fr::UsageError>([&] { fr::amg(ctx, a, {.smoother = {.degree = 0}}); }),
               "amg.smoother.degree is 0, but must be from 1 to 64"));
  EXPECT_EQ(fr::amg(ctx, a, {.max_levels = 7}).report().options.at("amg.max_levels"), "7");
  EXPECT_THROW(fr::amg(ctx, shifted(a, 1)), fr::UsageError);
  EXPECT_THROW(fr::jacobi(ctx, a * a), fr::UsageError);
  EXPECT_THROW(fr::jacobi(ctx, support::Triplets<double>{2, 3}.matrix(ctx)), fr::UsageError);
}

DEVICE_TEST(Preconditioners, AUserWritesOneWithPublicNames) {
  auto a = grid<double>(20, 0.01).matrix(ctx);
  const Vector b(support::random_values(400, 1));
  int set_ups = 0;
  fr::Preconditioner<double> m(ctx, "two Jacobi steps", [&](fr::Context& target) {
    if (++set_ups == 2) throw std::range_error("not now");
    const auto w = 0.8 * fr::jacobi(target, a);
    return 2.0 * w - w * a * w;
  });
  fr::Solver<double> solver(a, m);
  fr::Solver<double> plain(a, {.precond = Precond::jacobi});
  const auto [result, x] = solved(ctx, solver, b);
  EXPECT_TRUE(result.method == Method::cg && result.precond == Precond::user);
  EXPECT_LT(result.iterations, 0.7 * static_cast<double>(solved(ctx, plain, b).first.iterations));

  EXPECT_THROW(m.refresh(ctx), std::range_error);
  EXPECT_TRUE(contains(message_of<fr::UsageError>([&] { solved(ctx, solver, b); }),
                       "'two Jacobi steps' was used after its refresh failed"));
  m.refresh(ctx);
  EXPECT_TRUE(same_bits(solved(ctx, solver, b).second, x));
}

TEST(Preconditioners, ARefreshSurvivesFailedAllocationsAndLaunches) {
  fr::Context ctx("sim");
  const auto a = grid<double>(5, 0.1).matrix(ctx);
  const Vector b(support::random_values(25, 1));
  auto m = fr::amg(ctx, a, {.coarsest_rows = 8, .smoother = {.lanczos_steps = 2}});
  const std::vector<double> expected = product(ctx, m, b).to_host();
  const auto expect_recovery = [&] {
    m.refresh(ctx);
    EXPECT_TRUE(same_bits(product(ctx, m, b).to_host(), expected));
  };
  EXPECT_GT(support::fail_each_in_turn(ctx, [&] { m.refresh(ctx); }, expect_recovery), 20);
}

DEVICE_TEST(Iterate, GivesTheIterateOfASolveWithNoWait) {
  support::for_each_number([&]<class T>(T) {
    const auto a = grid<T>(20, 2, number<T>(0.999, 0.02)).matrix(ctx);
    const fr::Vector<T> b(support::random_numbers<T>(400, 1));
    for (const Precond kind : {Precond::jacobi, Precond::chebyshev}) {
      const auto m = make(ctx, kind, a);
      for (const Method method : methods) {
        SCOPED_TRACE(std::string(to_string(method)) + " " + to_string(kind));
        fr::Vector<T> expected(400);
        (void)solve(ctx, a, m, b, expected, {.method = method, .rtol = 0, .max_iterations = 3});
        const fr::Operator<T> run = iterate(a, m, {.method = method, .iterations = 3});
        fr::Vector<T> y(400);
        fr::Graph graph([&](fr::Context& target) { run.apply(target, b, y); });
        graph.replay(ctx);
        graph.replay(ctx);
        EXPECT_TRUE(same_bits(y.to_host(), expected.to_host()));
      }
    }
  });
}

DEVICE_TEST(Iterate, TakesAnyScaleAndStopsWhenItIsDone) {
  const auto a = chain<double>(6, 1).matrix(ctx);
  const auto skewed = chain<double>(6, 1, 0.5, 1.2).matrix(ctx);
  for (const Method method : methods) {
    SCOPED_TRACE(to_string(method));
    const fr::Operator<double> run = iterate(a, {.method = method, .iterations = 40});
    EXPECT_EQ(product(ctx, run, Vector(6)).to_host(), std::vector<double>(6, 0));
    for (const double size : {1.0, 1e-300, 1e300}) {
      Vector b(support::random_values(6, 1));
      scale(ctx, size / norm2(ctx, b), b);
      EXPECT_LT(relative_residual(a, b, product(ctx, run, b)), 1e-13);
    }
    EXPECT_TRUE(std::isnan(norm2(ctx, product(ctx, run, Vector(std::vector(6, std::nan("")))))));
    const Vector b(support::random_values(6, 1));
    const long double rough = relative_residual(
        a, b, product(ctx, iterate(a, {.method = method, .iterations = 40, .rtol = 0.2}), b));
    EXPECT_TRUE(rough <= 0.2 && rough > 1e-6) << rough;
  }
  EXPECT_LT(
      support::adjoint_error(ctx, iterate(skewed, fr::jacobi(ctx, skewed), {.iterations = 6})),
      1e-13);
  EXPECT_THROW(iterate(a, {.iterations = 0}), fr::UsageError);
  EXPECT_THROW(iterate(a, chain<double>(5, 1).matrix(ctx)), fr::UsageError);
}

DEVICE_TEST(Iterate, NestsInASolveAndInItself) {
  fr::Context host("host", {.threads = 1});
  const auto a = grid<double>(30, 1e-3).matrix(ctx);
  const Vector b(support::random_values(900, 1));
  const auto innermost = iterate(a, fr::jacobi(ctx, a), {.method = Method::cg, .iterations = 3});
  int calls = 0;
  const fr::Operator<double> counted(900, 900,
                                     [&](fr::Context& target, const Vector& x, Vector& y) {
                                       ++calls;
                                       innermost.apply(target, x, y);
                                     });
  fr::Solver<double> recorded(a, iterate(a, innermost, {.iterations = 5}), {.restart = 8});
  fr::Solver<double> unrecorded(a, iterate(a, counted, {.iterations = 5}), {.restart = 8});
  const auto [result, x] = solved(ctx, recorded, b);
  EXPECT_TRUE(result.method == Method::gmres && result.attempts.size() == 1);
  EXPECT_TRUE(result.iterations > 16 && result.iterations < 100) << result.iterations;
  EXPECT_TRUE(same_bits(solved(host, recorded, b).second, x));
  EXPECT_TRUE(same_bits(solved(ctx, unrecorded, b).second, x));
  // The outer method's iterations after its stop skip the inner ones. One run finds the scaling.
  EXPECT_EQ(calls, 5 * (result.iterations + 1));
}

DEVICE_TEST(Iterate, RecoversFromAFailedKernel) {
  const auto a = grid<double>(20, 0.1).matrix(ctx);
  const Vector b(support::random_values(400, 1));
  for (const Precond kind : {Precond::jacobi, Precond::amg}) {
    const auto m = make(ctx, kind, a);
    for (const Method method : methods) {
      SCOPED_TRACE(std::string(to_string(method)) + " " + to_string(kind));
      const fr::Operator<double> run = iterate(a, m, {.method = method});
      const std::vector<double> expected = product(ctx, run, b).to_host();
      Vector y(400);
      fr::Graph graph([&](fr::Context& target) { run.apply(target, b, y); });
      for (const bool replays : {false, true}) {
        const auto apply = [&] { replays ? graph.replay(ctx) : run.apply(ctx, b, y); };
        fail_a_kernel(ctx);
        apply();
        EXPECT_THROW(ctx.synchronize(), fr::KernelError);
        apply();
        EXPECT_TRUE(same_bits(y.to_host(), expected));
      }
    }
  }
}

}  // namespace
