#include <charconv>
#include <ferrule/io/model_problems.hpp>
#include <ferrule/portable/math.hpp>
#include <ferrule/portable/random.hpp>
#include <string>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule {
namespace {

using detail::Column;

struct Grid {
  int dimensions;
  Index side;
  bool has_coefficients;

  FERRULE_INLINE Index step(int axis) const {
    return axis == 0 ? 1 : axis == 1 ? side : side * side;
  }
  Index cells() const { return step(dimensions - 1) * side; }
  Index entries() const { return cells() + 2 * Index{dimensions} * (cells() - cells() / side); }

  // Calls visit(neighbour) for each face and for the cell itself, by ascending column. Beyond the
  // boundary the neighbour is -1.
  template <class Visit>
  FERRULE_INLINE void stencil(Index cell, Visit& visit) const {
    for (int axis = dimensions - 1; axis >= 0; --axis) {
      visit(cell / step(axis) % side > 0 ? cell - step(axis) : -1);
    }
    visit(cell);
    for (int axis = 0; axis < dimensions; ++axis) {
      visit(cell / step(axis) % side < side - 1 ? cell + step(axis) : -1);
    }
  }
};

struct DescribeCell {
  using IsScalarCode = void;
  Grid grid;

  FERRULE_INLINE void operator()(Index cell, Span<Index> lengths, Span<double> coefficients) const {
    Index length = 0;
    auto count = [&length](Index neighbour) { length += neighbour >= 0 ? 1 : 0; };
    if (cell < coefficients.size()) {
      constexpr double log_of_100 = 0x1.26bb1bbb55516p+2;
      grid.stencil(cell, count);
      coefficients[cell] =
          grid.has_coefficients ? math::exp(log_of_100 * RandomStream(1, cell).uniform()) : 1;
    }
    lengths[cell] = length;
  }
};

template <class T>
struct FillRow {
  using IsScalarCode = void;
  Grid grid;

  FERRULE_INLINE void operator()(Index cell, Span<const Index> offsets,
                                 Span<const double> coefficients, Span<Column> columns,
                                 Span<T> values) const {
    const double own = coefficients[cell];
    Index entry = offsets[cell];
    Index diagonal_entry = 0;
    double diagonal = 0;
    auto add = [&](Index neighbour) {
      if (neighbour == cell) {
        columns[diagonal_entry = entry++] = static_cast<Column>(cell);
      } else if (neighbour < 0) {
        diagonal += own;
      } else {
        const double face = 2 * (own * coefficients[neighbour]) / (own + coefficients[neighbour]);
        diagonal += face;
        columns[entry] = static_cast<Column>(neighbour);
        values[entry++] = static_cast<Real<T>>(-face);
      }
    };
    grid.stencil(cell, add);
    values[diagonal_entry] = static_cast<Real<T>>(diagonal);
  }
};

Grid parse_grid(std::string_view name) {
  const std::string quoted = std::string("'").append(name).append("'");
  if (!is_model_problem(name)) {
    throw UsageError(quoted + " is not one of poisson2d:M, poisson3d:M and diffusion3d:M");
  }
  Grid grid{name.starts_with("poisson2d") ? 2 : 3, 0, name.starts_with("diffusion")};
  const Index longest = grid.dimensions == 2 ? 46'340 : 1'290;  // for fewer than 2³¹ rows
  const std::string_view digits = name.substr(name.find(':') + 1);
  const char* end = digits.data() + digits.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the end
  if (std::from_chars(digits.data(), end, grid.side).ptr != end || grid.side < 1 ||
      grid.side > longest) {
    throw UsageError(quoted + ": the cells a side follow a colon, and are from 1 to " +
                     std::to_string(longest));
  }
  return grid;
}

}  // namespace

bool is_model_problem(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find(':'));
  return kind == "poisson2d" || kind == "poisson3d" || kind == "diffusion3d";
}

template <class T>
SparseMatrix<T> model_problem(Context& ctx, std::string_view name) {
  const Grid grid = parse_grid(name);
  const Index rows = grid.cells();
  // A system that overcommits memory would grant this, and then kill the process.
  const Index bytes =
      grid.entries() * Index{sizeof(T) + sizeof(Column)} + rows * 2 * Index{sizeof(Index)};
  if (const Index room = ctx.device().memory_bytes(); room > 0 && bytes > room) {
    throw OutOfMemory("out of memory on " + ctx.device().name() + ": " + std::string(name) +
                      " needs " + std::to_string(bytes) + " bytes");
  }
  auto pattern = std::make_shared<detail::Pattern>(
      detail::Pattern{rows, rows, Array<Index>(rows + 1), Array<Column>(grid.entries())});
  Array<double> coefficients(rows);
  Vector<T> values(grid.entries());
  for_each(ctx, {rows + 1, "model: cells"}, write(pattern->offsets), write(coefficients),
           DescribeCell{grid});
  detail::lengths_to_offsets(ctx, pattern->offsets);
  for_each(ctx, {rows, "model: rows"}, read(pattern->offsets), read(coefficients),
           write(pattern->columns), write(values), FillRow<T>{grid});
  return detail::make_matrix<T>(std::move(pattern), std::move(values));
}

#define INSTANTIATE(T) template SparseMatrix<T> model_problem(Context&, std::string_view);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
