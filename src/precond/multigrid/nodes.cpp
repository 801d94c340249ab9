#include "precond/multigrid/nodes.hpp"

#include <ferrule/parallel/extremes.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/precond/report.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

struct Element {
  using IsScalarCode = void;
  FERRULE_INLINE double operator()(Index i, Span<const double> x) const { return x[i]; }
};

// `labels` should count up within each node.
struct BreaksPeriod {
  using IsScalarCode = void;
  Index first;
  int period;

  FERRULE_INLINE bool operator()(Index i, Span<const double> labels) const {
    return labels[i] != static_cast<double>((first + i) % period);
  }
};

// The axis begins one row early, but for the first of all rows.
struct MarkNewPoint {
  using IsScalarCode = void;
  Index early;

  FERRULE_INLINE bool operator()(Index i, Span<const double> axis,
                                 Span<std::uint8_t> is_new) const {
    if (i + early == 0 || axis[i + early] != axis[i + early - 1]) is_new[i] = 1;
    return is_new[i] != 0;
  }
};

struct StartsWithinNode {
  using IsScalarCode = void;
  Index first;
  Index block_size;

  FERRULE_INLINE bool operator()(Index i, Span<const std::uint8_t> is_new) const {
    return is_new[i] != 0 && (first + i) % block_size != 0;
  }
};

template <class T>
struct CouplesComponents {
  using IsScalarCode = void;
  int block_size;

  FERRULE_INLINE bool operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 const ColumnNumbering& numbering) const {
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry) {
      const Index distance = numbering.global(pattern.columns[entry]) - numbering.global(row);
      if (distance % block_size != 0 && values[entry] != T{0}) return true;
    }
    return false;
  }
};

// Moves one component by offset + factor · the coordinate, and leaves the others.
template <class T>
struct Displace {
  using IsScalarCode = void;
  Index first;
  int block_size;
  int rows_per_point;
  int component;
  double offset;
  double factor;

  FERRULE_INLINE void operator()(Index i, Span<const double> axis, Span<T> mode) const {
    if ((first + i) % block_size != component) return;
    const double coordinate = axis[(first + i) / rows_per_point - first / rows_per_point];
    mode[i] = T{static_cast<Real<T>>(offset + factor * coordinate)};
  }
};

template <class T>
bool couples_components(Context& ctx, const SparseMap<T>& a, int block_size) {
  const Pattern& pattern = *a.pattern();
  const Distribution distribution = distribution_of(pattern);
  const Array<Index> ghosts(distribution.ghosts);
  return sum(ctx, {a.row_layout(), "nodes: components"}, pattern.view(), read(a.values()),
             distribution.numbering(ghosts), CouplesComponents<T>{block_size}) > 0;
}

template <class T>
std::vector<Vector<T>> rigid_body_modes(Context& ctx, const Layout& rows,
                                        const std::vector<Vector<double>>& coordinates) {
  const auto dimension = static_cast<int>(coordinates.size());
  const Layout points = coordinates.front().layout();
  const auto rows_per_point = static_cast<int>(rows.global_size() / points.global_size());
  std::vector<Array<double>> axes;
  std::vector<double> centre;
  for (const Vector<double>& axis : coordinates) {
    centre.push_back(sum(ctx, {points, "nodes: centre"}, read(axis), Element{}) /
                     static_cast<double>(points.global_size()));
    if (!is_finite(centre.back())) throw UsageError("amg: a coordinate is not finite");
    axes.push_back(fetch_run(ctx, axis, points,
                             {rows.first() / rows_per_point,
                              divide_up(rows.first() + rows.local_size(), rows_per_point)}));
  }
  std::vector<Vector<T>> modes;
  const auto displace = [&](int component, double offset, double factor, int axis) {
    for_each(ctx, {rows, "nodes: rigid-body modes"}, read(axes[axis]), update(modes.back()),
             Displace<T>{rows.first(), dimension, rows_per_point, component, offset, factor});
  };
  for (int along = 0; along < dimension; ++along) {
    modes.emplace_back(rows);
    displace(along, 1, 0, along);
  }
  for (int from = 0; from < dimension; ++from) {
    for (int to = from + 1; to < dimension; ++to) {
      modes.emplace_back(rows);
      displace(from, centre[to], -1, to);
      displace(to, -centre[from], 1, from);
    }
  }
  return modes;
}

}  // namespace

Index rows_at_each_point(Context& ctx, const Layout& rows,
                         const std::vector<Vector<double>>& coordinates) {
  const Index size = rows.global_size();
  const Index given = coordinates.front().layout().global_size();
  if (given != size) return size % given == 0 ? size / given : 0;
  const Index early = rows.first() > 0 ? 1 : 0;
  Array<std::uint8_t> is_new(rows.local_size());
  Index points = 0;
  for (const Vector<double>& axis : coordinates) {
    const Array<double> extended =
        fetch_run(ctx, axis, rows, {rows.first() - early, rows.first() + rows.local_size()});
    points = sum(ctx, {rows, "nodes: points"}, read(extended), update(is_new), MarkNewPoint{early});
  }
  const bool is_regular = points > 0 && size % points == 0 &&
                          sum(ctx, {rows, "nodes: regular"}, read(is_new),
                              StartsWithinNode{rows.first(), size / points}) == 0;
  return is_regular ? size / points : 0;
}

template <class T>
Hints<T> complete_hints(Context& ctx, const SparseMap<T>& a, Hints<T> hints) {
  const Layout& rows = a.row_layout();
  const auto coordinates = std::exchange(hints.coordinates, nullptr);
  const Index at_point = coordinates && !hints.gradient && rows.global_size() > 0
                             ? rows_at_each_point(ctx, rows, *coordinates)
                             : 0;
  if (hints.block_size == 0 && at_point <= max_block_size)
    hints.block_size = static_cast<int>(at_point);
  if (hints.fields) {
    const Vector<double>& labels = hints.fields->front();
    const double highest = max(ctx, {rows, "nodes: fields"}, read(labels), Element{});
    const int period = highest < max_block_size ? static_cast<int>(larger(highest, 0.0)) + 1 : 1;
    if (hints.block_size == 0 && rows.global_size() % period == 0 &&
        sum(ctx, {rows, "nodes: period"}, read(labels), BreaksPeriod{rows.first(), period}) == 0) {
      hints.block_size = period;
    }
    if (highest == min(ctx, {rows, "nodes: fields"}, read(labels), Element{})) hints.fields.reset();
  }
  hints.block_size = larger(hints.block_size, 1);
  const bool is_solid = !hints.near_null_space && hints.is_self_adjoint && at_point > 1 &&
                        at_point == hints.block_size && at_point == std::ssize(*coordinates) &&
                        couples_components(ctx, a, hints.block_size);
  if (is_solid)
    hints.near_null_space = Hints<T>::share(rigid_body_modes<T>(ctx, rows, *coordinates));
  return hints;
}

#define INSTANTIATE(T) template Hints<T> complete_hints(Context&, const SparseMap<T>&, Hints<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
