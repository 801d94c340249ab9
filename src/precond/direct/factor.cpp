// The numerical factorisation. Children add into their parent in a fixed order, and no result
// depends on how the work is cut into tasks.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/for_each_team.hpp>

#include "dense/diagonal_block.hpp"
#include "dense/panel_rows.hpp"
#include "linalg/number_types.hpp"
#include "precond/direct/factors.hpp"
#include "precond/direct/front_parts.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct PlaceRow {
  using IsScalarCode = void;
  bool is_hermitian;

  FERRULE_INLINE void operator()(Index i, const PatternView& pattern, Span<const T> values,
                                 Span<const Line> rows, Span<const Line> columns,
                                 Span<const Vertex> place_of, Span<const Vertex> front_of,
                                 Span<const Front> fronts, Span<const Vertex> borders,
                                 Span<T> factors) const {
    const Line row = rows[i];
    for (Index e = pattern.begin(row.number); e < pattern.end(row.number); ++e) {
      const Index j = place_of[pattern.columns[e]];
      if (is_hermitian && j > i) continue;
      const Front& front = fronts[front_of[smaller(i, j)]];
      const auto position_of = [&](Index place) {
        if (place < front.first_pivot + front.pivots) return place - front.first_pivot;
        return front.pivots - front.border_start +
               lower_bound(borders, front.border_start, front.border_start + front.border(),
                           static_cast<Vertex>(place));
      };
      const Index down = position_of(i);
      const Index across = position_of(j);
      factors[down >= first_lower_row(front, across) ? front.lower + down + across * front.size
                                                     : front.upper + across + down * front.size] =
          scaled(scaled(values[e], row.exponent), columns[j].exponent);
    }
  }
};

template <class T>
struct AddChildren {
  using IsScalarCode = void;
  bool is_hermitian;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all, Span<T> factors,
                                 Span<T> workspace) const {
    const Task task = all.tasks[team.index()];
    const Front front = all.fronts[task.front];
    const FrontParts<T> parts(front, is_hermitian, factors, workspace);
    const Vertex end = smaller(task.column + assembled_columns, front.size);
    const Index first = larger(task.column, front.pivots) - front.pivots;
    for_each_in_columns(
        team, end - front.pivots - first,
        [&](Index j) { return Interval(is_hermitian ? first + j : 0, front.border()); },
        [&](Index i, Index j) { parts.update(i, first + j) = T{}; });

    for (Vertex k = front.children_start; k < front.children_end; ++k) {
      const Front child = all.fronts[all.children[k]];
      const Index size = child.border();
      const Span<const Vertex> to = all.positions_in_parent.subspan(child.border_start, size);
      const Block<T> from{workspace, child.update, size};
      const Index begin = lower_bound(to, 0, size, task.column);
      const Index count = lower_bound(to, begin, size, end) - begin;
      if (count == 0) continue;
      team.for_each(count, lane_count(), [&](Index column, Index lane) {
        const Index j = begin + column;
        const Index across = to[j];
        Index i = (is_hermitian ? j : 0) + lane;
        for (const Index top = is_hermitian ? 0 : first_lower_row(front, across);
             i < size && to[i] < top; i += lane_count()) {
          parts.upper(across, to[i]) += from(i, j);
        }
        const Block<T> target = across < front.pivots
                                    ? parts.lower.from(0, across)
                                    : parts.update.from(-front.pivots, across - front.pivots);
        for (; i < size; i += lane_count()) target(to[i], 0) += from(i, j);
      });
    }
  }
};

template <class T>
struct FactorDiagonalBlock {
  using IsScalarCode = void;
  Factoring factoring;
  Vertex column;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all, Span<T> factors,
                                 Span<Pivot<T>> pivots) const {
    const Front front = all.fronts[all.tasks[team.index()].front];
    DiagonalBlock<T>(team, factoring,
                     pivots.subspan(front.first_pivot + column, front.panel(column).size()))
        .factor(Block<T>{factors, front.lower, front.size}.from(column, column));
  }
};

template <class T>
struct FinishPanelRows {
  using IsScalarCode = void;
  static_assert(rows_of_panel_task <= PanelRows<T>::most_rows);
  Factoring factoring;
  Vertex column;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all, Span<T> factors,
                                 Span<T> workspace, Span<const Pivot<T>> pivots) const {
    const Task task = all.tasks[team.index()];
    const Front front = all.fronts[task.front];
    const FrontParts<T> parts(front, factoring != Factoring::general, factors, workspace);
    PanelRows<T>(team, parts.lower.from(column, column),
                 pivots.subspan(front.first_pivot + column, front.panel(column).size()),
                 smaller(rows_of_panel_task, front.size - task.row))
        .finish(factoring, parts.lower.from(task.row, column), parts.upper.from(task.row, column));
  }
};

template <class T>
struct UpdateOnTeam {
  using IsScalarCode = void;
  TileUpdate update;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all, Span<T> factors,
                                 Span<T> workspace) const {
    subtract_product(team, update.product_of(all, team.index(), factors, workspace));
  }
};

template <class T>
void run_stage(Context& ctx, const Stage& stage, Factoring factoring, Factors<T>& factors,
               Array<T>& workspace) {
  const Structure& structure = *factors.structure;
  const Index count = stage.tasks.size();
  const auto all = structure.view(stage);
  const TileUpdate tiles{structure.is_hermitian, structure.tile, stage.column};
  if (stage.work == Work::assemble) {
    for_each_team(ctx, Teams(count, "direct: assemble").width(threads_per_block), all,
                  update(factors.entries), update(workspace),
                  AddChildren<T>{structure.is_hermitian});
  } else if (stage.work == Work::diagonal_block) {
    for_each_team(ctx, {count, scratch<T>(DiagonalBlock<T>::scratch_entries), "direct: pivots"},
                  all, update(factors.entries), update(factors.pivots),
                  FactorDiagonalBlock<T>{factoring, stage.column});
  } else if (stage.work == Work::panel_rows) {
    for_each_team(ctx, {count, scratch<T>(PanelRows<T>::scratch_entries), "direct: panels"}, all,
                  update(factors.entries), update(workspace), read(factors.pivots),
                  FinishPanelRows<T>{factoring, stage.column});
  } else if (computes_on_host(ctx)) {
    update_tiles_on_host(ctx, structure, stage, tiles, factors.entries, workspace);
  } else {
    for_each_team(ctx, Teams(count, "direct: products").width(threads_per_block), all,
                  update(factors.entries), update(workspace), UpdateOnTeam<T>{tiles});
  }
}

}  // namespace

template <class T>
Factors<T> factor(Context& ctx, std::shared_ptr<const Structure> structure, Factoring factoring,
                  const Pattern& pattern, const Array<T>& values) {
  const Structure& s = *structure;
  Factors<T> factors{std::move(structure), Array<T>(s.factor_entries), Array<Pivot<T>>(s.size())};
  Array<T> workspace(s.workspace_entries);
  for_each(ctx, {s.size(), "direct: place"}, pattern.view(), read(values), read(s.rows),
           read(s.columns), read(s.place_of), read(s.front_of), read(s.fronts), read(s.borders),
           update(factors.entries), PlaceRow<T>{s.is_hermitian});
  for (const Stage& stage : s.factor_stages) run_stage(ctx, stage, factoring, factors, workspace);
  return factors;
}

#define INSTANTIATE(T)                                                              \
  template Factors<T> factor(Context&, std::shared_ptr<const Structure>, Factoring, \
                             const Pattern&, const Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
