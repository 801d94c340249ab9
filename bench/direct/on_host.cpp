// ferrule_bench_direct solvers|orders FILE... times `direct` beside other solvers, or its ordering
// beside METIS's, on as many threads as OpenMP gives.

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <filesystem>

#include "../harness.hpp"
#include "graph/elimination_tree.hpp"
#include "graph/ordering.hpp"
#include "peers.hpp"

namespace bench {
namespace {

class GeometricMean {
 public:
  double add(double value) {
    logarithms_ += std::log(value);
    ++count_;
    return value;
  }
  double value() const { return std::exp(logarithms_ / count_); }

 private:
  double logarithms_ = 0;
  int count_ = 0;
};

// CHOLMOD asks for four threads whatever their number is, so one is had by allowing no region.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads) {
    omp_set_num_threads(threads);
    if (threads == 1) omp_set_max_active_levels(0);
  }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() {
    omp_set_num_threads(threads_);
    omp_set_max_active_levels(levels_);
  }

 private:
  int threads_ = omp_get_max_threads();
  int levels_ = omp_get_max_active_levels();
};

std::string name_of(const std::string& path) {
  return std::filesystem::path(path).stem().stem().string();
}

// Of a vector or an array.
template <class To, class From>
std::vector<To> converted(const std::vector<From>& from) {
  return {from.begin(), from.end()};
}

// Whether A = Aᵀ, which serves MUMPS for complex numbers too.
template <class T>
bool is_symmetric(fr::Context& ctx, const fr::SparseMatrix<T>& a) {
  const fr::SparseMatrix<T> transpose = a.transpose(ctx);
  if (transpose.columns().to_host() != a.columns().to_host()) return a.is_hermitian(ctx);
  fr::Vector<T> difference(a.nnz());
  waxpby(ctx, 1, a.values(), -1, transpose.values(), difference);
  return norm2(ctx, difference) <= 1e-14 * norm2(ctx, a.values());
}

// Returns the best peer's time over ours.
template <class T, class Plain>
double compare_solvers(const std::string& path) {
  fr::Context ctx("host");
  const fr::SparseMatrix<T> a = fr::read_matrix<T>(path);
  const fr::Vector<T> known(converted<T>(random_vector(a.rows(), 1).to_host()));
  fr::Vector<T> b(a.rows());
  a.apply(ctx, known, b);
  const auto is_solution = [&](const fr::Vector<T>& x) {
    fr::Vector<T> r(a.rows());
    a.apply(ctx, x, r);
    axpy(ctx, -1, b, r);
    return norm2(ctx, r) <= 1e-8 * norm2(ctx, b);
  };

  fr::SolveResult result;
  std::vector<Action> actions{[&] {
    fr::Vector<T> x(a.rows());
    result = solve(ctx, a, b, x, {.precond = fr::Precond::direct});
    if (!result.converged()) throw std::runtime_error(path + ": direct has failed");
  }};
  actions[0]();

  const PlainMatrix<Plain> plain{converted<int>(a.row_offsets().to_host()),
                                 converted<int>(a.columns().to_host()),
                                 converted<Plain>(a.values().to_host())};
  const std::vector<Plain> plain_b = converted<Plain>(b.to_host());
  const Symmetry symmetry = !is_symmetric(ctx, a)               ? Symmetry::none
                            : result.factors.kind == "cholesky" ? Symmetry::definite
                                                                : Symmetry::indefinite;
  // One run of each finds the fastest, which then takes turns with ours.
  std::string best;
  double least = INFINITY;
  const auto try_peer = [&](const std::string& name, Peer<Plain> peer, int threads) {
    const auto run = [&, peer, threads] {
      const ThreadLimit limit(threads);
      return peer(plain, symmetry, plain_b);
    };
    std::vector<Plain> x;
    const double seconds = seconds_of([&] { x = run(); });
    if (x.empty() || seconds >= least || !is_solution(fr::Vector<T>(converted<T>(x)))) return;
    least = seconds;
    best = name + "/" + std::to_string(threads);
    actions.resize(1);
    actions.emplace_back(run);
  };
  const int threads = omp_get_max_threads();
  // CHOLMOD's own threads and the BLAS's get in each other's way.
  for (int fewer = threads; fewer > 0; fewer /= 4) try_peer("CHOLMOD", with_cholmod, fewer);
  try_peer("MUMPS", with_mumps, threads);
  // It would do twice the work of the others.
  if (symmetry == Symmetry::none || result.factors.flops <= 3e9)
    try_peer("UMFPACK", with_umfpack, threads);
  if (best.empty()) throw std::runtime_error(path + ": every peer has failed");
  const std::vector<double> seconds = time_each(actions);
  std::printf("%-26s %8s %9.1e %9.1f %9.1f %9.1f %10s %9.1f %6.2f\n", name_of(path).c_str(),
              result.factors.kind.c_str(), result.factors.flops,
              1e3 * result.factors.analysis_seconds, 1e3 * result.factors.factor_seconds,
              1e3 * seconds[0], best.c_str(), 1e3 * seconds[1], seconds[1] / seconds[0]);
  return seconds[1] / seconds[0];
}

void compare_solvers(const std::vector<std::string>& paths) {
  std::printf("\nWhole direct solves in ms, on %d threads; OpenBLAS runs its kernels for %s\n",
              omp_get_max_threads(), blas_kernels().c_str());
  std::printf("%-26s %8s %9s %9s %9s %9s %10s %9s %6s\n", "matrix", "kind", "flops", "analysis",
              "factor", "Ferrule", "best peer", "peer", "ratio");
  GeometricMean ratios;
  for (const std::string& path : paths) {
    ratios.add(fr::MatrixFile(path).info().is_complex
                   ? compare_solvers<fr::Complex<double>, std::complex<double>>(path)
                   : compare_solvers<double, double>(path));
    (void)std::fflush(stdout);
  }
  std::printf("geometric mean of the ratios: %.2f\n", ratios.value());
}

fr::detail::WeightedGraph graph_of(const std::string& name) {
  using Number = fr::Complex<float>;
  fr::Context ctx("host");
  const auto a = fr::is_model_problem(name) ? fr::model_problem<Number>(ctx, name)
                                            : fr::read_matrix<Number>(name);
  return symmetric_graph(fr::detail::Lists{a.row_offsets().to_host(), a.columns().to_host()},
                         fr::detail::ascending(static_cast<int>(a.rows())));
}

void compare_orders(const std::vector<std::string>& paths) {
  using namespace fr::detail;
  const int threads = omp_get_max_threads();
  std::printf("\nNested dissection on %d threads, over METIS's\n%-26s %9s %9s %6s %9s %6s\n",
              threads, "matrix", "ms", "METIS ms", "time", "flops", "flops");
  GeometricMean times;
  GeometricMean flops;
  for (const std::string& path : paths) {
    WeightedGraph graph = graph_of(path);
    std::vector<int> offsets = converted<int>(graph.neighbours.starts);
    std::vector<Vertex> ours;
    std::vector<Vertex> theirs;
    const std::vector<double> seconds = time_each(
        {[&] { ours = fill_reducing_order(graph, OrderingMethod::dissection, threads).places; },
         [&] { theirs = metis_order(offsets, graph.neighbours.items); }});
    const double own_flops = EliminationTree(graph, group_by(ours, graph.size()).items).flops;
    std::printf("%-26s %9.1f %9.1f %6.2f %9.1e %6.2f\n", name_of(path).c_str(), 1e3 * seconds[0],
                1e3 * seconds[1], times.add(seconds[0] / seconds[1]), own_flops,
                flops.add(own_flops / EliminationTree(graph, theirs).flops));
    (void)std::fflush(stdout);
  }
  std::printf("geometric means: %.2f of the time, %.2f of the flops\n", times.value(),
              flops.value());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::string_view group = argc > 2 ? argv[1] : "";
  if (group != "solvers" && group != "orders") {
    std::puts("usage: ferrule_bench_direct solvers|orders FILE...");
    return 2;
  }
  const std::vector<std::string> paths(argv + 2, argv + argc);
  group == "solvers" ? bench::compare_solvers(paths) : bench::compare_orders(paths);
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
