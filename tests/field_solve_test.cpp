// Multigrid beyond Poisson's equation, and the preconditioners of block systems.

#include <ferrule/precond/factories.hpp>
#include <ferrule/solve/solver.hpp>

#include "field_problems.hpp"

namespace {

using fr::Method;
using fr::Precond;
using support::contains;
using support::eddy_currents;
using support::FieldProblem;
using support::flow;
using support::transport;
using support::Triplets;
using support::truss;
using Complex = fr::Complex<double>;

template <class T>
fr::SolveResult solved(fr::Context& ctx, const FieldProblem<T>& problem,
                       const fr::SolveOptions& options, std::vector<T>* solution = nullptr,
                       fr::Orientation orientation = {}) {
  const auto a = problem.a.matrix(ctx);
  const fr::Vector<T> b(support::random_numbers<T>(a.rows(), 1));
  fr::Vector<T> x(a.rows());
  fr::Solver<T> solver(a, options);
  solver.set_hints(problem.hints(ctx));
  fr::SolveResult result = solver.solve_oriented(ctx, b, x, orientation);
  EXPECT_TRUE(result.converged()) << result.message;
  Triplets<T> solved_for = problem.a;
  if (orientation == fr::Orientation::transposed) std::swap(solved_for.row, solved_for.column);
  EXPECT_LE(support::relative_residual(solved_for.matrix(ctx), b, x), 1.1 * options.rtol);
  if (solution != nullptr) *solution = x.to_host();
  return result;
}

template <class T>
Index iterations(fr::Context& ctx, const FieldProblem<T>& problem, const std::string& options) {
  SCOPED_TRACE(options);
  return solved(ctx, problem, fr::parse_options(options)).iterations;
}

template <class T>
std::string refusal(fr::Context& ctx, const FieldProblem<T>& problem, Precond precond) {
  return support::message_of<fr::UsageError>([&] { solved(ctx, problem, {.precond = precond}); });
}

DEVICE_TEST(FieldSolve, EveryKindAndNumberTypeHasTheBitsOfOneThread) {
  fr::Context host("host", {.threads = 1});
  support::for_each_number([&]<class T>(T) {
    const std::pair<FieldProblem<T>, Precond> cases[] = {
        {transport<T>(24, 1e-3, 0), Precond::amg},
        {transport<T>(24, 1, 50), Precond::amg},
        {{over_uneven_volumes(transport<T>(24, 1, 0).a)}, Precond::amg},
        {truss<T>(14, 14), Precond::amg},
        {flow<T>(18, {.speed = 1}), Precond::schur},
        {eddy_currents<T>(20, 0.1), Precond::ams}};
    for (const auto& [problem, precond] : cases) {
      SCOPED_TRACE(problem.a.rows);
      const fr::SolveOptions options{.precond = precond,
                                     .rtol = sizeof(fr::Real<T>) == 4 ? 1e-3 : 1e-8};
      std::vector<T> x;
      std::vector<T> x_on_host;
      EXPECT_LE(solved(ctx, problem, options, &x).iterations, 60);
      solved(host, problem, options, &x_on_host);
      EXPECT_TRUE(support::same_bits(x, x_on_host));
    }
  });
}

TEST(FieldSolve, AnisotropyAndConvectionTakeFewIterationsAtAnySize) {
  fr::Context ctx("host");
  for (const Index side : {40, 120}) {
    EXPECT_LE(iterations(ctx, transport<double>(side, 1e-4, 0), "precond=amg"), 16);
    EXPECT_LE(iterations(ctx, transport<double>(side, 1, 1000), "precond=amg"), 16);
    for (const std::string kind : {"classical", "aggregation"})
      EXPECT_LE(
          iterations(ctx, transport<double>(side, 1, 0), "precond=amg amg.coarsening=" + kind), 14);
  }
}

TEST(FieldSolve, CoordinatesGiveASlenderTrussItsRotation) {
  fr::Context ctx("host");
  FieldProblem<double> beam = truss<double>(200, 8);
  const Index with_modes = iterations(ctx, beam, "precond=amg rtol=1e-6");
  EXPECT_LE(with_modes, 25);
  // One point for each unknown says the same as one for each node.
  for (std::vector<double>& axis : beam.coordinates) {
    std::vector<double> doubled;
    for (const double place : axis) doubled.insert(doubled.end(), 2, place);
    axis = doubled;
  }
  EXPECT_EQ(iterations(ctx, beam, "precond=amg rtol=1e-6"), with_modes);
  beam.coordinates.clear();
  EXPECT_GT(iterations(ctx, beam, "precond=amg block_size=2 rtol=1e-6"), 2 * with_modes);
}

TEST(FieldSolve, OrdinaryHabitsCostMultigridLittle) {
  fr::Context ctx("host");
  constexpr Index side = 100;
  const Triplets<double> plain = transport<double>(side, 1, 0).a;
  const fr::SolveOptions with_amg{.precond = Precond::amg};
  const Index most = 3 * solved<double>(ctx, {plain}, with_amg).iterations / 2;

  Triplets<double> with_identity_rows{plain.rows, plain.cols};
  for (std::size_t k = 0; k < plain.row.size(); ++k) {
    if (plain.row[k] >= side)
      with_identity_rows.add(plain.row[k], plain.column[k], 1e9 * plain.value[k]);
  }
  for (Index i = 0; i < side; ++i) with_identity_rows.add(i, i, 1);
  const auto a = with_identity_rows.matrix(ctx);
  fr::Vector<double> x(a.rows());
  const auto b =
      support::product<double>(ctx, a, fr::Vector<double>(support::random_values(a.rows(), 1)));
  const fr::SolveResult scaled = solve(ctx, a, b, x, with_amg);
  EXPECT_TRUE(scaled.converged());
  EXPECT_LE(scaled.iterations, most);

  for (const Complex factor : {Complex{0, 1}, Complex{-3, 4}}) {
    FieldProblem<Complex> turned = transport<Complex>(side, 1, 0);
    for (Complex& value : turned.a.value) value *= factor;
    EXPECT_LE(solved(ctx, turned, with_amg).iterations, most);
  }

  const FieldProblem<double> divided{over_uneven_volumes(plain)};
  for (const auto orientation : {fr::Orientation::plain, fr::Orientation::transposed})
    EXPECT_LE(solved<double>(ctx, divided, with_amg, nullptr, orientation).iterations, most);

  for (const auto& [has_row, has_column] : {std::pair{true, true}, {true, false}, {false, true}}) {
    const auto result =
        solved<double>(ctx, {with_dense_line(plain, has_row, has_column)}, with_amg);
    EXPECT_LE(result.iterations, most);
    EXPECT_LE(result.operator_complexity(), 1.6);
  }
}

TEST(FieldSolve, BoundaryRowsOfAnySizeCostSchurLittle) {
  fr::Context ctx("host");
  FieldProblem<double> plain = flow<double>(40, {});
  plain.fields.clear();
  const Index most = iterations(ctx, plain, "precond=schur") + 4;
  for (const double diagonal : {1e-6, 1e6}) {
    FieldProblem<double> problem = plain;
    for (Index k = 0; k < 100; ++k) problem.a.add(plain.a.rows + k, plain.a.rows + k, diagonal);
    problem.a.rows = problem.a.cols = plain.a.rows + 100;
    EXPECT_LE(iterations(ctx, problem, "precond=schur"), most) << diagonal;
  }
}

TEST(FieldSolve, SchurSuitsEachKindOfFlowAtAnySize) {
  fr::Context ctx("host");
  for (const Index side : {20, 60}) {
    for (const support::Flow& kind : {support::Flow{},
                                      {.viscosity = 1e6},
                                      {.viscosity = 0, .drag = 1},
                                      {.drag = 0.5},
                                      {.speed = 40.0 / static_cast<double>(side)},
                                      {.compressibility = 0.01}}) {
      SCOPED_TRACE(testing::Message()
                   << side << " " << kind.viscosity << " " << kind.drag << " " << kind.speed);
      FieldProblem<double> problem = flow<double>(side, kind);
      const std::string options = kind.viscosity > 1 ? "precond=schur rtol=1e-5" : "precond=schur";
      EXPECT_LE(iterations(ctx, problem, options), 60);
      problem.fields.clear();
      EXPECT_LE(iterations(ctx, problem, options), 70);
    }
  }
}

TEST(FieldSolve, SchursPartsFollowItsNestedOptions) {
  fr::Context ctx("host");
  // With a diagonal first block, the product is the complement, and GMRES needs two steps.
  const FieldProblem<double> darcy = flow<double>(12, {.viscosity = 0, .drag = 2});
  const std::string exact =
      "precond=schur schur.approximation=product schur.complement.precond=direct";
  EXPECT_EQ(iterations(ctx, darcy, exact), 2);
  EXPECT_EQ(iterations(ctx, darcy, exact + " method=minres"), 3);

  const FieldProblem<double> stokes = flow<double>(24, {});
  for (const std::string part :
       {"approximation=diagonal", "approximation=commutator", "block_diagonal=true",
        "primary.precond=ilu", "primary.iterations=3", "complement.amg.coarsening=classical"})
    EXPECT_LE(iterations(ctx, stokes, "precond=schur schur." + part), 100);

  // The mass matrix of the pressure is the identity here.
  const auto a = stokes.a.matrix(ctx);
  Triplets<double> mass{576, 576};
  for (Index i = 0; i < mass.rows; ++i) mass.add(i, i, 1);
  const auto m = fr::schur(ctx, a, {.primary = {.precond = fr::PartKind::direct}},
                           {.schur_complement = mass.matrix(ctx)});
  fr::Vector<double> x(a.rows());
  EXPECT_LE(solve(ctx, a, m, support::times_ones(ctx, a), x).iterations, 25);
  EXPECT_LT(support::adjoint_error(ctx, m), 1e-12);
}

TEST(FieldSolve, AmsIsIndifferentToSizeAndConductivity) {
  fr::Context ctx("host");
  for (const Index side : {20, 80}) {
    for (const double conductivity : {1e-5, 1.0})
      EXPECT_LE(iterations(ctx, eddy_currents<double>(side, conductivity), "precond=ams"), 25);
  }
  EXPECT_GT(iterations(ctx, eddy_currents<double>(80, 1e-5), "precond=amg"), 100);
}

DEVICE_TEST(FieldSolve, TransposedSystemsAndNewValuesUseTheSetUp) {
  const std::pair<FieldProblem<double>, Precond> cases[] = {
      {transport<double>(30, 1, 50), Precond::amg},
      {{with_dense_line(transport<double>(50, 1, 0).a, true, false)}, Precond::amg},
      {flow<double>(18, {.speed = 1}), Precond::schur},
      {eddy_currents<double>(20, 0.1), Precond::ams}};
  for (const auto& [problem, precond] : cases) {
    SCOPED_TRACE(problem.a.rows);
    EXPECT_LE(
        solved<double>(ctx, problem, {.precond = precond}, nullptr, fr::Orientation::transposed)
            .iterations,
        60);

    auto a = problem.a.matrix(ctx);
    fr::Solver<double> solver(a, {.precond = precond});
    solver.set_hints(problem.hints(ctx));
    const fr::Vector<double> b(support::random_values(a.rows(), 1));
    fr::Vector<double> x(a.rows());
    const Index first = solver.solve(ctx, b, x).iterations;
    fr::Vector<double> values = a.values().clone(ctx);
    scale(ctx, 4, values);
    a.set_values(ctx, values);
    fill(ctx, x, 0);
    EXPECT_EQ(solver.solve(ctx, b, x).iterations, first);
    EXPECT_LE(support::relative_residual(a, b, x), 1.1e-8);
  }
}

TEST(FieldSolve, HintsThatDoNotFitAreNamed) {
  fr::Context ctx("host");
  EXPECT_TRUE(contains(refusal(ctx, transport<double>(8, 1, 0), Precond::schur), "two blocks"));
  EXPECT_TRUE(contains(refusal(ctx, transport<double>(8, 1, 0), Precond::ams), "gradient"));
  FieldProblem<double> stokes = flow<double>(6, {});
  stokes.fields.back() = -1;
  EXPECT_TRUE(contains(refusal(ctx, stokes, Precond::schur), "field"));
  stokes.fields.pop_back();
  EXPECT_TRUE(contains(refusal(ctx, stokes, Precond::schur), "field"));
  FieldProblem<double> maxwell = eddy_currents<double>(6, 1);
  for (std::vector<double>& axis : maxwell.coordinates) axis.pop_back();
  EXPECT_TRUE(contains(refusal(ctx, maxwell, Precond::ams), "coordinates"));
  maxwell.coordinates.clear();
  EXPECT_TRUE(contains(refusal(ctx, maxwell, Precond::ams), "coordinates"));
  FieldProblem<double> beam = truss<double>(5, 5);
  beam.coordinates[1][3] = std::nan("");
  EXPECT_TRUE(contains(refusal(ctx, beam, Precond::amg), "not finite"));
}

TEST(Large, ThePolicyFindsTheMethodOfEachKind) {
  fr::Context ctx("host");
  const fr::SolveOptions usual{.rtol = 1e-6};
  EXPECT_EQ(solved(ctx, transport<double>(460, 1e-3, 0), usual).precond, Precond::amg);
  EXPECT_EQ(solved(ctx, transport<double>(460, 1, 10), usual).precond, Precond::amg);
  EXPECT_EQ(solved(ctx, flow<double>(270, {}), usual).precond, Precond::schur);
  EXPECT_EQ(solved(ctx, eddy_currents<double>(330, 1e-3), usual).precond, Precond::ams);
}

}  // namespace
