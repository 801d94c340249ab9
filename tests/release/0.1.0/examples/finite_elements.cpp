// Implicit heat conduction with bilinear elements: ∂u/∂t = ∇·(k∇u) + f on the unit square. The
// conductivity changes with time, so each step assembles the matrix again, on the device. The error
// against a manufactured solution falls with the square of the mesh width.

#include <cmath>
#include <cstdio>
#include <ferrule/ferrule.hpp>

namespace fr = ferrule;
using fr::Index;
using fr::Span;

FERRULE_INLINE double conductivity(double x, double t) { return 1 + x * t; }
FERRULE_INLINE double exact(double x, double y, double t) { return exp(-t) * sin(2 * x + y); }
FERRULE_INLINE double source(double x, double y, double t) {
  return (5 * conductivity(x, t) - 1) * exact(x, y, t) - 2 * t * exp(-t) * cos(2 * x + y);
}

struct Mesh {
  Index cells;  // on a side

  FERRULE_INLINE Index nodes() const { return (cells + 1) * (cells + 1); }
  // Each element gives one contribution for each pair of its four corners.
  FERRULE_INLINE Index contributions() const { return 16 * cells * cells; }
  FERRULE_INLINE double width() const { return 1.0 / static_cast<double>(cells); }
  FERRULE_INLINE double x(Index node) const {
    return width() * static_cast<double>(node % (cells + 1));
  }
  FERRULE_INLINE double y(Index node) const {
    const Index row = node / (cells + 1);
    return width() * static_cast<double>(row);
  }
  FERRULE_INLINE Index corner(Index element, Index k) const {
    return element + element / cells + k % 2 + k / 2 * (cells + 1);
  }
  FERRULE_INLINE bool is_on_boundary(Index node) const {
    return node % (cells + 1) % cells == 0 || node / (cells + 1) % cells == 0;
  }
};

// mass·M + stiffness·K at time t.
struct ElementMatrix {
  Mesh mesh;
  double mass;
  double stiffness;
  double t;

  FERRULE_INLINE void operator()(Index k, Span<double> contributions) const {
    const Index apart = k % 4 ^ k / 4 % 4;  // in which directions the two corners differ
    const double h = mesh.width();
    const double m = h * h / 36 * (apart == 0 ? 4 : apart == 3 ? 1 : 2);
    const double s = (apart == 0 ? 4 : apart == 3 ? -2 : -1) / 6.0;
    contributions[k] =
        mass * m + stiffness * s * conductivity(mesh.x(mesh.corner(k / 16, 0)) + h / 2, t);
  }
};

fr::Assembly make_assembly(fr::Context& ctx, Mesh mesh) {
  fr::Array<Index> rows(mesh.contributions());
  fr::Array<Index> columns(mesh.contributions());
  fr::for_each(
      ctx, rows.size(), fr::write(rows), fr::write(columns),
      FERRULE_LAMBDA(Index k, Span<Index> row, Span<Index> column) {
        row[k] = mesh.corner(k / 16, k / 4 % 4);
        column[k] = mesh.corner(k / 16, k % 4);
      });
  return {ctx, mesh.nodes(), mesh.nodes(), rows, columns};
}

// Backward Euler, with a time step of the order of h², so that both errors are.
double error_at_end(fr::Context& ctx, Mesh mesh) {
  const Index n = mesh.nodes();
  const Index steps = mesh.cells * mesh.cells / 16;
  const double dt = 0.25 / static_cast<double>(steps);
  const fr::Assembly assembly = make_assembly(ctx, mesh);
  fr::Array<double> contributions(mesh.contributions());
  fr::for_each(ctx, contributions.size(), fr::write(contributions), ElementMatrix{mesh, 1, 0, 0});
  const fr::SparseMatrix<double> mass = assembly.make_matrix(ctx, contributions);
  fr::SparseMatrix<double> a = mass.clone(ctx);
  fr::Solver<double> solver(a, {.method = fr::Method::cg, .rtol = 1e-10});

  fr::Vector<double> u(n), load(n), known(n), b(n);
  fr::Array<std::uint8_t> fixed(n);
  fr::for_each(
      ctx, n, fr::write(u), fr::write(fixed),
      FERRULE_LAMBDA(Index i, Span<double> start, Span<std::uint8_t> is_fixed) {
        start[i] = exact(mesh.x(i), mesh.y(i), 0);
        is_fixed[i] = mesh.is_on_boundary(i) ? 1 : 0;
      });
  for (Index step = 1; step <= steps; ++step) {
    const double t = dt * static_cast<double>(step);
    fr::for_each(ctx, contributions.size(), fr::write(contributions),
                 ElementMatrix{mesh, 1, dt, t});
    assembly.refill(ctx, contributions, a);
    fr::for_each(
        ctx, n, fr::read(u), fr::write(load), fr::write(known),
        FERRULE_LAMBDA(Index i, Span<const double> old, Span<double> nodal, Span<double> value) {
          nodal[i] = old[i] + dt * source(mesh.x(i), mesh.y(i), t);
          value[i] = exact(mesh.x(i), mesh.y(i), t);
        });
    mass.apply(ctx, load, b);
    a.impose_dirichlet(ctx, fixed, known, b);
    // The last step's u is the first guess.
    if (!solver.solve(ctx, b, u).converged()) throw std::runtime_error("a step did not converge");
  }
  fr::axpy(ctx, -1, u, known);
  return fr::anorm(ctx, mass, known);
}

int main() try {
  fr::Context ctx;
  double error = error_at_end(ctx, {8});
  bool is_second_order = true;
  for (const Index cells : {16, 32}) {
    const double coarse = std::exchange(error, error_at_end(ctx, {cells}));
    const double order = std::log2(coarse / error);
    std::printf("%s, %d cells a side: L2 error %.3e, order %.2f\n", ctx.device().name().c_str(),
                static_cast<int>(cells), error, order);
    is_second_order &= std::abs(order - 2) < 0.1;
  }
  return is_second_order ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
