// Solves -u'' = 1 on (0, 1) over MPI ranks with no matrix, using a halo for the stencil's ends.

#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <ferrule/mpi.hpp>

namespace fr = ferrule;
using fr::Index;
using fr::Span;

namespace {

struct OwnTerms {
  FERRULE_INLINE void operator()(Index i, Span<const double> x, Span<double> y) const {
    if (i > 0 && i + 1 < x.size()) y[i] = 2 * x[i] - x[i - 1] - x[i + 1];
  }
};

// The halo has the left neighbour, if there is one, and then the right one.
struct EndTerms {
  bool has_left;
  bool has_right;

  FERRULE_INLINE void operator()(Index end, Span<const double> x, Span<const double> halo,
                                 Span<double> y) const {
    const Index i = end == 0 ? 0 : x.size() - 1;
    const double left = i > 0 ? x[i - 1] : has_left ? halo[0] : 0;
    const double right = i + 1 < x.size() ? x[i + 1] : has_right ? halo[halo.size() - 1] : 0;
    y[i] = 2 * x[i] - left - right;
  }
};

bool run(const fr::Communicator& world) {
  constexpr Index n = 199;
  constexpr double h = 1.0 / (n + 1);
  fr::Context ctx = world.make_context();
  const auto layout = fr::Layout::even(world, n);
  const Index end = layout.first() + layout.local_size();
  const EndTerms ends{layout.first() > 0, end < n};
  std::vector<Index> neighbours;
  if (ends.has_left) neighbours.push_back(layout.first() - 1);
  if (ends.has_right) neighbours.push_back(end);
  fr::Halo<double> halo(layout, neighbours);

  const auto apply = [&](fr::Context& on, const fr::Vector<double>& x, fr::Vector<double>& y) {
    halo.start(on, x);
    fr::for_each(on, layout, read(x), update(y), OwnTerms{});
    halo.finish(on);
    fr::for_each(on, std::min<Index>(x.size(), 2), read(x), read(halo), update(y), ends);
  };
  const fr::Operator<double> laplacian(layout, layout, apply, {.hermitian = true});

  fr::Vector<double> b(layout);
  fr::Vector<double> u(layout);
  fill(ctx, b, h * h);
  const fr::SolveResult result = solve(ctx, laplacian, b, u);
  const double peak = norm_max(ctx, u);
  if (world.rank() == 0) {
    std::printf("%d ranks, %d iterations, peak %.17g\n", world.size(),
                static_cast<int>(result.iterations), peak);
  }
  return result.converged() && std::abs(peak - 0.125) < 1e-8;
}

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const bool is_right = run(fr::mpi::communicator(MPI_COMM_WORLD));
  MPI_Finalize();
  return is_right ? 0 : 1;
}
