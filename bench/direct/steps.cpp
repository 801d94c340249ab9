// ferrule_bench_steps DEVICE default|direct|amg MATRIX... times the steps of a solve, and sixteen
// right-hand sides at once beside one at a time. A matrix is a file or a model problem.

#include <cstdio>
#include <ferrule/ferrule.hpp>

#include "../harness.hpp"

namespace bench {
namespace {

constexpr Index columns = 16;

template <class T>
void time_steps(fr::Context& ctx, const std::string& precond, const std::string& name) {
  auto a = fr::is_model_problem(name) ? fr::model_problem<T>(ctx, name) : fr::read_matrix<T>(name);
  fr::MultiVector<T> b(a.rows(), columns);
  fr::MultiVector<T> x(a.rows(), columns);
  for (Index k = 0; k < columns; ++k) {
    const std::vector<double> random = random_vector(a.rows(), k + 1).to_host();
    b[k] = fr::Vector<T>(std::vector<T>(random.begin(), random.end())).clone(ctx);
  }
  fr::Solver<T> solver(a, fr::parse_options(precond == "default" ? "" : "precond=" + precond));
  const auto solve_column = [&](Index k) {
    fill(ctx, x[k], 0);
    fr::SolveResult result = solver.solve(ctx, b[k], x[k]);
    if (!result.converged()) throw std::runtime_error(name + ": " + to_string(result.reason));
    return result;
  };
  const fr::SolveResult first = solve_column(0);
  std::printf("%s, %s: %lld rows, %lld iterations, %.1e flops\n", name.c_str(),
              to_string(first.precond), static_cast<long long>(a.rows()),
              static_cast<long long>(first.iterations), first.factors.flops);
  std::printf("  first solve %.3f s, with analysis %.3f s and factorisation %.3f s\n",
              first.setup_seconds + first.solve_seconds, first.factors.analysis_seconds,
              first.factors.factor_seconds);
  if (precond == "default") return;

  a.set_values(ctx, a.values().clone(ctx));
  const double renewal = solve_column(0).setup_seconds;
  const std::vector<double> seconds = time_each({[&] { solve_column(0); },
                                                 [&] {
                                                   for (Index k = 0; k < columns; ++k)
                                                     fill(ctx, x[k], 0);
                                                   (void)solver.solve_columns(ctx, b, x);
                                                 }});
  std::printf("  new values %.3f s, a further solve %.2f ms, sixteen at once %.2f ms: %.2f\n",
              renewal, 1e3 * seconds[0], 1e3 * seconds[1], seconds[1] / (columns * seconds[0]));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  namespace fr = ferrule;
  if (argc < 4) {
    std::puts("usage: ferrule_bench_steps DEVICE default|direct|amg MATRIX...");
    return 2;
  }
  fr::Context ctx(argv[1]);
  for (const std::string name : std::span(argv + 3, argv + argc)) {
    if (!fr::is_model_problem(name) && fr::MatrixFile(name).info().is_complex) {
      bench::time_steps<fr::Complex<double>>(ctx, argv[2], name);
    } else {
      bench::time_steps<double>(ctx, argv[2], name);
    }
    (void)std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
