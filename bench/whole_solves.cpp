// ferrule_bench_whole_solves DEVICE default|amg [--profile] MATRIX... times set-up and solve, for a
// matrix that has never been multiplied and then for new values. A matrix is a model problem, or a
// file with its right-hand side and hints beside it. It uses only what release 0.1.0 has, so that
// it also builds against that.

#include <algorithm>
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <filesystem>
#include <span>

namespace {

namespace fr = ferrule;
using Vector = fr::Vector<double>;
using Matrix = fr::SparseMatrix<double>;

struct System {
  Matrix a;
  Vector b;
  int block_size = 0;
  std::vector<Vector> near_null_space{};
};

Vector product(fr::Context& ctx, const Matrix& a, const Vector& x) {
  Vector y(a.rows());
  a.apply(ctx, x, y);
  return y;
}

System load(fr::Context& ctx, const std::string& name) {
  if (fr::is_model_problem(name)) {
    Matrix a = fr::model_problem<double>(ctx, name);
    Vector b = product(ctx, a, Vector(std::vector<double>(a.cols(), 1)));
    return {std::move(a), std::move(b)};
  }
  const std::string stem = std::filesystem::path(name).replace_extension();
  System system{fr::read_matrix<double>(name), fr::read_vector<double>(stem + "_b.mtx")};
  if (!std::filesystem::exists(stem + "_block_size.mtx")) return system;
  system.block_size =
      static_cast<int>(fr::read_vector<double>(stem + "_block_size.mtx").to_host()[0]);
  const Matrix modes = fr::read_matrix<double>(stem + "_near_null_space.mtx");
  for (fr::Index k = 0; k < modes.cols(); ++k) {
    std::vector<double> unit(modes.cols());
    unit[k] = 1;
    system.near_null_space.push_back(product(ctx, modes, Vector(std::move(unit))));
  }
  return system;
}

double seconds_of(const fr::SolveResult& result) {
  return result.setup_seconds + result.solve_seconds;
}

struct Times {
  fr::SolveResult fresh;
  fr::SolveResult renewed;
};

Times solve_twice(fr::Context& ctx, const System& system, fr::Precond precond) {
  const Matrix& given = system.a;
  Matrix a = Matrix::from_csr(ctx, given.rows(), given.cols(), given.row_offsets(), given.columns(),
                              given.values());
  fr::Solver<double> solver(a, {.precond = precond, .block_size = system.block_size});
  std::vector<Vector> modes;
  modes.reserve(system.near_null_space.size());
  for (const Vector& mode : system.near_null_space) modes.push_back(mode.clone(ctx));
  if (!modes.empty()) solver.set_near_null_space(std::move(modes));
  const auto solve = [&](const char* name) {
    Vector x(a.rows());
    ctx.synchronize();
    const fr::ProfileScope scope(ctx, name);
    fr::SolveResult result = solver.solve(ctx, system.b, x);
    if (!result.converged()) throw std::runtime_error(to_string(result.reason));
    return result;
  };
  fr::SolveResult fresh = solve("fresh");
  a.set_values(ctx, given.values());
  return {std::move(fresh), solve("new values")};
}

void time_system(fr::Context& ctx, const std::string& name, fr::Precond precond, bool profiles) {
  const System system = load(ctx, name);
  // The first run also grows the pool and loads the kernels.
  Times best = solve_twice(ctx, system, precond);
  for (int run = 0; run < 3; ++run) {
    const Times next = solve_twice(ctx, system, precond);
    if (seconds_of(next.fresh) < seconds_of(best.fresh)) best.fresh = next.fresh;
    if (seconds_of(next.renewed) < seconds_of(best.renewed)) best.renewed = next.renewed;
  }
  std::printf("%-20s %8s %5ld %8.1f %8.1f %8.1f %10.2f\n",
              std::filesystem::path(name).stem().c_str(), to_string(best.fresh.precond),
              best.fresh.iterations, 1e3 * best.fresh.setup_seconds, 1e3 * best.fresh.solve_seconds,
              1e3 * seconds_of(best.fresh), seconds_of(best.renewed) / seconds_of(best.fresh));
  if (!profiles) return;
  const fr::Profile profile(ctx);
  solve_twice(ctx, system, precond);
  std::puts(profile.table().c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool profiles = std::erase(arguments, "--profile") > 0;
  if (arguments.size() < 3) {
    std::puts("usage: ferrule_bench_whole_solves DEVICE default|amg [--profile] MATRIX...");
    return 2;
  }
  fr::Context ctx(arguments[0]);
  std::printf("Whole solves, in milliseconds: %s\n", ctx.device().description().c_str());
  std::printf("%-20s %8s %5s %8s %8s %8s %10s\n", "matrix", "with", "its", "set-up", "solve",
              "both", "new values");
  for (const std::string& name : std::span(arguments).subspan(2)) {
    time_system(ctx, name, arguments[1] == "amg" ? fr::Precond::amg : fr::Precond::automatic,
                profiles);
    (void)std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
