#pragma once

#include <ferrule/parallel/team.hpp>
#include <ferrule/portable/interval.hpp>
#include <ferrule/portable/number.hpp>
#include <ferrule/portable/thread.hpp>

namespace ferrule::detail {

// Part of a dense matrix that is stored by columns. The dense kernels take plain pointers, since a
// span that is kept in an object is tested at each access, and no loop over it would vectorise.
template <class T>
struct Block {
  T* memory;
  Index first;
  Index stride;

  FERRULE_INLINE T& operator()(Index i, Index j) const { return memory[first + i + j * stride]; }
  FERRULE_INLINE Block from(Index i, Index j) const {
    return {memory, first + i + j * stride, stride};
  }
  FERRULE_INLINE T* data() const { return memory + first; }
};

// A CPU does not foresee the step from one column to the next.
template <class T>
FERRULE_INLINE void fetch_column([[maybe_unused]] const T* column, [[maybe_unused]] Index rows) {
#if !FERRULE_DEVICE_PASS
  for (Index i = 0; i < rows; i += 64 / sizeof(T)) __builtin_prefetch(column + i);
#endif
}

// Calls body(i, j) for each column j and each i in rows_of(j). A CPU runs down each column, and a
// GPU gives each to a wavefront.
template <class Rows, class Body>
FERRULE_INLINE void for_each_in_columns(Team team, Index columns, const Rows& rows_of,
                                        const Body& body) {
  team.for_each(columns, lane_count(), [&](Index j, Index lane) {
    const Interval rows = rows_of(j);
    FERRULE_INDEPENDENT_ITEMS
    for (Index i = rows.begin + lane; i < rows.end; i += lane_count()) body(i, j);
  });
}

}  // namespace ferrule::detail
