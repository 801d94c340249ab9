// A cube of elastic material, clamped on one face and bent by its own weight. Multigrid is told the
// six rigid-body modes, and then needs about as many iterations on a fine mesh as on a coarse one.
//
//   elasticity [CELLS]   solves with that many cells a side, and with twice as many

#include <array>
#include <cmath>
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <string>

namespace fr = ferrule;
using fr::Index;
using fr::Span;
using Vector = fr::Vector<double>;

constexpr Index unknowns_per_cell = 24;  // three at each corner
constexpr Index entries_per_cell = unknowns_per_cell * unknowns_per_cell;

// Of the trilinear function that is one at a corner, at one of the eight Gauss points of a unit
// cube.
std::array<double, 3> gradient(Index corner, int point) {
  std::array<double, 3> result{1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    const double place = 0.5 + ((point >> axis & 1) - 0.5) / std::sqrt(3.0);
    const bool is_far = (corner >> axis & 1) != 0;
    for (int k = 0; k < 3; ++k) {
      result[k] *= k == axis ? (is_far ? 1 : -1) : (is_far ? place : 1 - place);
    }
  }
  return result;
}

// For Young's modulus 1 and Poisson's ratio 0.3.
std::vector<double> cell_stiffness(double width) {
  constexpr double lambda = 0.3 / (1.3 * 0.4);
  constexpr double mu = 1 / (2 * 1.3);
  std::vector<double> stiffness(entries_per_cell);
  for (Index entry = 0; entry < entries_per_cell; ++entry) {
    const Index row = entry / unknowns_per_cell;
    const Index column = entry % unknowns_per_cell;
    const Index i = row % 3;
    const Index j = column % 3;
    for (int point = 0; point < 8; ++point) {
      const auto a = gradient(row / 3, point);
      const auto b = gradient(column / 3, point);
      const double shear = i == j ? a[0] * b[0] + a[1] * b[1] + a[2] * b[2] : 0;
      stiffness[entry] += width / 8 * (lambda * (a[i] * b[j]) + mu * (a[j] * b[i] + shear));
    }
  }
  return stiffness;
}

struct Mesh {
  Index cells;  // a side

  Index rows() const { return 3 * (cells + 1) * (cells + 1) * (cells + 1); }

  FERRULE_HOST_DEVICE Index row_of(Index cell, Index unknown) const {
    const Index corner = unknown / 3;
    const Index x = cell % cells + (corner & 1);
    const Index y = cell / cells % cells + (corner >> 1 & 1);
    const Index z = cell / cells / cells + (corner >> 2);
    return 3 * ((z * (cells + 1) + y) * (cells + 1) + x) + unknown % 3;
  }

  FERRULE_HOST_DEVICE double coordinate(Index row, Index axis) const {
    Index node = row / 3;
    for (Index k = 0; k < axis; ++k) node /= cells + 1;
    return static_cast<double>(node % (cells + 1)) / static_cast<double>(cells);
  }
};

fr::SparseMatrix<double> assemble(fr::Context& ctx, Mesh mesh) {
  const Index count = mesh.cells * mesh.cells * mesh.cells * entries_per_cell;
  const Vector stiffness(cell_stiffness(1 / static_cast<double>(mesh.cells)));
  fr::Array<Index> rows(count);
  fr::Array<Index> columns(count);
  Vector values(count);
  fr::for_each(
      ctx, count, fr::read(stiffness), fr::write(rows), fr::write(columns), fr::write(values),
      FERRULE_LAMBDA(Index k, Span<const double> of_cell, Span<Index> row, Span<Index> column,
                     Span<double> value) {
        const Index entry = k % entries_per_cell;
        row[k] = mesh.row_of(k / entries_per_cell, entry / unknowns_per_cell);
        column[k] = mesh.row_of(k / entries_per_cell, entry % unknowns_per_cell);
        value[k] = of_cell[entry];
      });
  return fr::SparseMatrix<double>::from_triplets(ctx, mesh.rows(), mesh.rows(), rows, columns,
                                                 values);
}

// Three translations, and then the rotations about the three axes.
std::vector<Vector> rigid_body_modes(fr::Context& ctx, Mesh mesh) {
  std::vector<Vector> modes;
  for (Index mode = 0; mode < 6; ++mode) {
    fr::for_each(
        ctx, mesh.rows(), fr::write(modes.emplace_back(mesh.rows())),
        FERRULE_LAMBDA(Index row, Span<double> motion) {
          const Index axis = mode % 3;
          const Index component = row % 3;
          if (mode < 3 || component == axis) {
            motion[row] = mode == component ? 1 : 0;
          } else {
            motion[row] =
                (component == (axis + 1) % 3 ? -1 : 1) * mesh.coordinate(row, 3 - axis - component);
          }
        });
  }
  return modes;
}

fr::SolveResult bend(fr::Context& ctx, Mesh mesh) {
  fr::SparseMatrix<double> a = assemble(ctx, mesh);
  fr::Array<std::uint8_t> clamped(mesh.rows());
  Vector load(mesh.rows());
  const double weight = 3 / static_cast<double>(mesh.rows());
  fr::for_each(
      ctx, mesh.rows(), fr::write(clamped), fr::write(load),
      FERRULE_LAMBDA(Index row, Span<std::uint8_t> fixed, Span<double> force) {
        fixed[row] = mesh.coordinate(row, 0) == 0 ? 1 : 0;
        force[row] = row % 3 == 2 ? -weight : 0;
      });
  Vector displacement(mesh.rows());
  a.impose_dirichlet(ctx, clamped, displacement, load);

  fr::Solver<double> solver(a, {.precond = fr::Precond::amg, .block_size = 3});
  solver.set_near_null_space(rigid_body_modes(ctx, mesh));
  fr::SolveResult result = solver.solve(ctx, load, displacement);
  std::printf("%s, %ld cells a side: %s in %ld iterations, complexity %.2f, greatest sag %.4f\n",
              ctx.device().name().c_str(), mesh.cells, to_string(result.reason), result.iterations,
              result.operator_complexity(), norm_max(ctx, displacement));
  return result;
}

int main(int argc, char** argv) try {
  fr::Context ctx;
  const Index cells = argc > 1 ? std::stol(argv[1]) : 10;
  const fr::SolveResult coarse = bend(ctx, {cells});
  const fr::SolveResult fine = bend(ctx, {2 * cells});
  return coarse.converged() && fine.converged() && 2 * fine.iterations < 3 * coarse.iterations ? 0
                                                                                               : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
