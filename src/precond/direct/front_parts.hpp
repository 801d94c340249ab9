#pragma once

// A front's matrix, as the kernels of the factorisation find it.

#include "dense/product.hpp"
#include "precond/direct/structure.hpp"

namespace ferrule::detail {

template <class T>
struct FrontParts {
  Block<T> lower;
  Block<T> upper;
  Block<T> update;

  FERRULE_INLINE FrontParts(const Front& front, bool is_hermitian, Span<T> factors,
                            Span<T> workspace)
      : lower{factors, front.lower, front.size},
        upper{is_hermitian ? workspace : factors, front.upper, front.size},
        update{workspace, front.update, front.border()} {}
};

// The column's entries above this row are in the upper part.
FERRULE_INLINE Index first_lower_row(const Front& front, Index column) {
  return column < front.pivots ? column / panel_width * panel_width : front.pivots;
}

// The products of one stage.
struct TileUpdate {
  bool is_hermitian;
  Vertex tile;
  Vertex column;  // where the panels end, or zero for the updates to the parents

  template <class T>
  FERRULE_INLINE Product<T> product_of(const FrontsView& all, Index number, Span<T> factors,
                                       Span<T> workspace) const {
    const Task task = all.tasks[number];
    const Front front = all.fronts[task.front];
    const FrontParts<T> parts(front, is_hermitian, factors, workspace);
    const Vertex depth = column > 0 ? update_width(column) : front.pivots;
    const Vertex first = column > 0 ? column - depth : 0;
    const Vertex end = column > 0 ? smaller(front.pivots, column + depth) : front.size;
    const Block<T> left = task.is_upper != 0 ? parts.upper : parts.lower;
    const Block<T> right = task.is_upper != 0 ? parts.lower : parts.upper;
    const Block<T> target = column > 0 ? left : parts.update.from(-front.pivots, -front.pivots);
    return {target.from(task.row, task.column).data(),
            left.from(task.row, first).data(),
            right.from(task.column, first).data(),
            target.stride,
            front.size,
            smaller(tile, front.size - task.row),
            smaller(tile, end - task.column),
            depth,
            is_hermitian && task.row == task.column};
  }
};

template <class T>
void update_tiles_on_host(Context& ctx, const Structure& structure, const Stage& stage,
                          const TileUpdate& tiles, Array<T>& factors, Array<T>& workspace);

}  // namespace ferrule::detail
