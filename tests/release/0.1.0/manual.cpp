#include "manual_names.hpp"
#if 1
#include <ferrule/ferrule.hpp>
namespace snippet_1 {
#line 13 "README.md"

namespace fr = ferrule;

int main() {
  fr::Context ctx;  // the best device present
  const auto a = fr::model_problem<double>(ctx, "diffusion3d:64");
  fr::Vector<double> b(a.rows()), x(a.rows());
  fr::for_each(ctx, b.size(), fr::write(b),
               FERRULE_LAMBDA(fr::Index i, fr::Span<double> load) { load[i] = 0.5 * i; });
  return fr::solve(ctx, a, b, x, {.rtol = 1e-10}).converged() ? 0 : 1;
}
}
#endif
#if 1
void snippet_5() {
#line 32 "kernels.md"
fr::for_each(ctx, n, fr::read(x), fr::update(y),
    FERRULE_LAMBDA(fr::Index i, fr::Span<const double> x, fr::Span<double> y) { y[i] += x[i]; });
}
#endif
#if 1
void snippet_6() {
#line 23 "linear-algebra.md"
fr::Operator<double> a(n, n, [](fr::Context& ctx, const auto& x, auto& y) { /* y = A·x */ },
                       {.hermitian = true, .recordable = true});
}
#endif
#if FERRULE_SNIPPETS_WITH_MPI
#include <ferrule/ferrule.hpp>
#include <ferrule/mpi.hpp>
namespace snippet_9 {
#line 19 "mpi.md"


namespace fr = ferrule;

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const fr::Communicator world = fr::mpi::communicator(MPI_COMM_WORLD);
  fr::Context ctx = world.make_context();
  const auto a = fr::read_matrix<double>("stiffness.mtx", {.communicator = world});
  fr::Vector<double> b(a.row_layout()), x(a.row_layout());
  fr::fill(ctx, b, 1);
  if (fr::solve(ctx, a, b, x).converged()) fr::write_vector("x.mtx", x);
  MPI_Finalize();
}
}
#endif
#if 1
void snippet_10() {
#line 55 "mpi.md"
fr::Halo<double> halo(layout, neighbours);  // their global indices
halo.start(ctx, x);
// Kernels that need no neighbour go here, and overlap the messages.
halo.finish(ctx);
double total = fr::sum(ctx, std::ssize(neighbours), read(halo),
    FERRULE_LAMBDA(fr::Index k, fr::Span<const double> ghosts) { return ghosts[k]; });
}
#endif
#if 1
void snippet_11() {
#line 6 "multigrid.md"
fr::Solver<double> solver(a, {.precond = fr::Precond::amg, .block_size = 3});
solver.set_near_null_space(std::move(rigid_body_modes));
fr::SolveResult result = solver.solve(ctx, b, x);
}
#endif
#if 1
void snippet_14() {
#line 4 "solvers.md"
fr::SolveResult result = fr::solve(ctx, a, b, x, {.rtol = 1e-10});
}
#endif
