#pragma once

// The steps that factor one front. Children add into their parent in a fixed order, and no result
// depends on how the work is cut into tasks.

#include "dense/diagonal_block.hpp"
#include "dense/panel_rows.hpp"
#include "dense/product.hpp"
#include "linalg/sparse/pattern.hpp"
#include "precond/direct/structure.hpp"

namespace ferrule::detail {

// The column's entries above this row are in the upper part.
FERRULE_INLINE Index first_lower_row(const Front& front, Index column) {
  return column < front.pivots ? column / panel_width * panel_width : front.pivots;
}

template <class T>
struct FactorMemory {
  Span<T> factors;
  Span<T> workspace;
  Span<Pivot<T>> pivots;
};

template <class T>
class FrontSteps {
 public:
  static_assert(rows_of_panel_task <= PanelRows<T>::most_rows);

  FERRULE_INLINE FrontSteps(Team team, Factoring factoring, const FrontsView& all, Vertex front,
                            const FactorMemory<T>& memory)
      : team_(team),
        factoring_(factoring),
        all_(all),
        memory_(memory),
        front_(all.fronts[front]),
        lower_{memory.factors.data(), front_.lower, front_.size},
        upper_{(is_hermitian() ? memory.workspace : memory.factors).data(), front_.upper,
               front_.size},
        update_{memory.workspace.data(), front_.update, front_.border()} {}

  FERRULE_INLINE const Front& front() const { return front_; }

  FERRULE_INLINE void assemble(Interval columns) const {
    const Index first = larger<Index>(columns.begin, front_.pivots) - front_.pivots;
    for_each_in_columns(
        team_, columns.end - front_.pivots - first,
        [&](Index j) { return Interval(is_hermitian() ? first + j : 0, front_.border()); },
        [&](Index i, Index j) { update_(i, first + j) = T{}; });
    for (Vertex k = front_.children_start; k < front_.children_end; ++k)
      add_child(all_.fronts[all_.children[k]], columns);
  }

  FERRULE_INLINE void factor_diagonal_block(Vertex column, Span<T> scratch) const {
    DiagonalBlock<T>(team_, scratch, factoring_, pivots_of(column))
        .factor(lower_.from(column, column));
  }

  FERRULE_INLINE void finish_panel_rows(Vertex column, Vertex row, Span<T> scratch) const {
    PanelRows<T>(team_, scratch, lower_.from(column, column), pivots_of(column),
                 smaller(rows_of_panel_task, front_.size - row))
        .finish(factoring_, lower_.from(row, column), upper_.from(row, column));
  }

  // Of a tile, by the panels that end at `column`. With zero it is the update to the parent, by
  // all.
  FERRULE_INLINE Product<T> product(Vertex column, const Task& task, Vertex tile) const {
    const Vertex depth = column > 0 ? update_width(column) : front_.pivots;
    const Vertex first = column > 0 ? column - depth : 0;
    const Vertex end = column > 0 ? smaller(front_.pivots, column + depth) : front_.size;
    const Block<T> left = task.is_upper != 0 ? upper_ : lower_;
    const Block<T> right = task.is_upper != 0 ? lower_ : upper_;
    const Block<T> target = column > 0 ? left : update_.from(-front_.pivots, -front_.pivots);
    const Vertex above = is_hermitian() || task.is_upper != 0 ? 0
                         : column > 0                         ? panel_width
                                                              : front_.size;
    return {target.from(task.row, task.column).data(),
            left.from(task.row, first).data(),
            right.from(task.column, first).data(),
            target.stride,
            front_.size,
            smaller(tile, front_.size - task.row),
            smaller(tile, end - task.column),
            depth,
            above + task.row - task.column};
  }

 private:
  FERRULE_INLINE bool is_hermitian() const { return factoring_ != Factoring::general; }

  FERRULE_INLINE Span<Pivot<T>> pivots_of(Vertex column) const {
    return memory_.pivots.subspan(front_.first_pivot + column, front_.panel(column).size());
  }

  FERRULE_INLINE void add_child(const Front& child, Interval columns) const {
    const Index size = child.border();
    const Span<const Vertex> positions = all_.positions_in_parent.subspan(child.border_start, size);
    const Vertex* to = positions.data();
    const Block<T> from{memory_.workspace.data(), child.update, size};
    const auto find = [&](Index column) {
      if (column <= 0 || column >= front_.size) return column <= 0 ? 0 : size;
      return lower_bound(positions, 0, size, static_cast<Vertex>(column));
    };
    const Index begin = find(columns.begin);
    const Index count = find(columns.end) - begin;
    if (count == 0) return;
    team_.for_each(count, lane_count(), [&](Index column, Index lane) {
      const Index j = begin + column;
      const Index across = to[j];
      Index i = (is_hermitian() ? j : 0) + lane;
      for (const Index top = is_hermitian() ? 0 : first_lower_row(front_, across);
           i < size && to[i] < top; i += lane_count()) {
        upper_(across, to[i]) += from(i, j);
      }
      const Block<T> target = across < front_.pivots
                                  ? lower_.from(0, across)
                                  : update_.from(-front_.pivots, across - front_.pivots);
      // The loads come before the stores, so that a GPU has several in flight.
      constexpr Index depth = 4;
      for (; i + (depth - 1) * lane_count() < size; i += depth * lane_count()) {
        Index rows[depth];
        T sums[depth];
        FERRULE_UNROLL
        for (Index k = 0; k < depth; ++k) rows[k] = to[i + k * lane_count()];
        FERRULE_UNROLL
        for (Index k = 0; k < depth; ++k)
          sums[k] = target(rows[k], 0) + from(i + k * lane_count(), j);
        FERRULE_UNROLL
        for (Index k = 0; k < depth; ++k) target(rows[k], 0) = sums[k];
      }
      for (; i < size; i += lane_count()) target(to[i], 0) += from(i, j);
    });
  }

  Team team_;
  Factoring factoring_;
  const FrontsView& all_;
  const FactorMemory<T>& memory_;
  Front front_;
  Block<T> lower_;
  Block<T> upper_;
  Block<T> update_;
};

template <class T>
using FactorArrays = Bundle<FactorMemory<T>, Access<T>, Access<T>, Access<Pivot<T>>>;

// For whole fronts and for products, which call the host's functions.
template <class T>
void run_stage_on_host(Context& ctx, const Structure& structure, const Stage& stage,
                       Factoring factoring, const FactorArrays<T>& memory);

}  // namespace ferrule::detail
