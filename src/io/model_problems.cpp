#include <algorithm>
#include <charconv>
#include <ferrule/io/model_problems.hpp>
#include <ferrule/parallel/for_each.hpp>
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
  Index reach() const { return step(dimensions - 1); }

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

// A rank's cells, within those that their stencils reach.
struct Slab {
  Grid grid;
  Index first;
  Index first_reached;
};

struct DrawCoefficient {
  using IsScalarCode = void;
  Slab slab;

  FERRULE_INLINE void operator()(Index k, Span<double> coefficients) const {
    constexpr double log_of_100 = 0x1.26bb1bbb55516p+2;
    const Index cell = slab.first_reached + k;
    coefficients[k] =
        slab.grid.has_coefficients ? math::exp(log_of_100 * RandomStream(1, cell).uniform()) : 1;
  }
};

struct MeasureRow {
  using IsScalarCode = void;
  Slab slab;

  FERRULE_INLINE void operator()(Index row, Span<Index> lengths) const {
    Index length = 0;
    auto count = [&length](Index neighbour) { length += neighbour >= 0 ? 1 : 0; };
    if (row + 1 < lengths.size()) slab.grid.stencil(slab.first + row, count);
    lengths[row] = length;
  }
};

// Columns count from the first cell reached.
template <class T>
struct FillRow {
  using IsScalarCode = void;
  Slab slab;

  FERRULE_INLINE void operator()(Index row, Span<const Index> offsets,
                                 Span<const double> coefficients, Span<Column> columns,
                                 Span<T> values) const {
    const Index cell = slab.first + row;
    const double own = coefficients[cell - slab.first_reached];
    Index entry = offsets[row];
    Index diagonal_entry = 0;
    double diagonal = 0;
    auto add = [&](Index neighbour) {
      const Index column = neighbour - slab.first_reached;
      if (neighbour == cell) {
        columns[diagonal_entry = entry++] = static_cast<Column>(column);
      } else if (neighbour < 0) {
        diagonal += own;
      } else {
        const double face = 2 * (own * coefficients[column]) / (own + coefficients[column]);
        diagonal += face;
        columns[entry] = static_cast<Column>(column);
        values[entry++] = static_cast<Real<T>>(-face);
      }
    };
    slab.grid.stencil(cell, add);
    values[diagonal_entry] = static_cast<Real<T>>(diagonal);
  }
};

Grid parse_grid(std::string_view name) {
  const std::string quoted = std::string("'").append(name).append("'");
  if (!is_model_problem(name)) {
    throw UsageError(quoted + " is not one of poisson2d:M, poisson3d:M and diffusion3d:M");
  }
  Grid grid{name.starts_with("poisson2d") ? 2 : 3, 0, name.starts_with("diffusion")};
  constexpr Index longest = 1'000'000;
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

void require_room(Context& ctx, std::string_view name, Index reached, Index bytes) {
  if (reached > detail::max_dimension) {
    throw UsageError(std::string(name) + " is too large: a rank holds at most " +
                     std::to_string(detail::max_dimension) + " rows");
  }
  // A system that overcommits memory would grant this, and then kill the process.
  if (const Index room = ctx.device().memory_bytes(); room > 0 && bytes > room) {
    throw OutOfMemory("out of memory on " + ctx.device().name() + ": " + std::string(name) +
                      " needs " + std::to_string(bytes) + " bytes");
  }
}

template <class T>
SparseMatrix<T> build(Context& ctx, std::string_view name, const Layout& layout) {
  const Grid grid = parse_grid(name);
  detail::require_size("model_problem", grid.cells(), layout.global_size());
  const Index rows = layout.local_size();
  const Index reach = rows > 0 ? grid.reach() : 0;
  const Slab slab{grid, layout.first(), std::max<Index>(layout.first() - reach, 0)};
  const Index reached = std::min(layout.first() + rows + reach, grid.cells()) - slab.first_reached;
  const Index row_bytes =
      (2 * grid.dimensions + 1) * Index{sizeof(T) + sizeof(Column)} + 2 * Index{sizeof(Index)};
  require_room(ctx, name, reached, std::min(rows, detail::max_dimension) * row_bytes);

  auto pattern =
      std::make_shared<detail::Pattern>(detail::Pattern{rows, reached, Array<Index>(rows + 1), {}});
  for_each(ctx, {rows + 1, "model: lengths"}, write(pattern->offsets), MeasureRow{slab});
  pattern->columns = Array<Column>(detail::lengths_to_offsets(ctx, pattern->offsets));
  Array<double> coefficients(reached);
  Vector<T> values(pattern->nnz());
  for_each(ctx, {reached, "model: cells"}, write(coefficients), DrawCoefficient{slab});
  for_each(ctx, {rows, "model: rows"}, read(pattern->offsets), read(coefficients),
           write(pattern->columns), write(values), FillRow<T>{slab});
  detail::distribute_in_place(ctx, layout, layout, *pattern, slab.first_reached);
  return detail::make_matrix<T>(std::move(pattern), std::move(values));
}

}  // namespace

bool is_model_problem(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find(':'));
  return kind == "poisson2d" || kind == "poisson3d" || kind == "diffusion3d";
}

Index model_problem_rows(std::string_view name) { return parse_grid(name).cells(); }

template <class T>
SparseMatrix<T> model_problem(Context& ctx, std::string_view name, const Layout& layout) {
  return detail::make_together(layout.communicator(), [&] { return build<T>(ctx, name, layout); });
}

#define INSTANTIATE(T) \
  template SparseMatrix<T> model_problem(Context&, std::string_view, const Layout&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
