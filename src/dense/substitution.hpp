#pragma once

// The steps of a triangular solve, on a team. The vector's elements are numbers, or quads for four
// right-hand sides.

#include "dense/block.hpp"
#include "dense/pivot.hpp"

namespace ferrule::detail {

// The entries that a GPU's thread has in flight at once.
template <class T>
inline constexpr int loads_in_flight = sizeof(T) <= 8 ? 16 : 8;

// x(rows) −= A(rows, columns)·x(columns), with each row's terms in order.
template <class T, class V>
FERRULE_INLINE void subtract_columns(Team team, const Block<const T>& a, Interval rows,
                                     Interval columns, V* x) {
  if (rows.size() <= 0) return;
  if constexpr (FERRULE_DEVICE_PASS) {
    constexpr int count = loads_in_flight<T>;
    team.for_each(rows.size(), [&](Index k) {
      V sum = x[rows.begin + k];
      for (Index j = columns.begin; j < columns.end; j += count) {
        T entries[count];
        FERRULE_UNROLL
        for (int s = 0; s < count; ++s)
          entries[s] = a(rows.begin + k, smaller(j + s, columns.end - 1));
        FERRULE_UNROLL
        for (int s = 0; s < count; ++s) {
          const V term = entries[s] * x[smaller(j + s, columns.end - 1)];
          if (j + s < columns.end) sum -= term;
        }
      }
      x[rows.begin + k] = sum;
    });
  } else {
    Index j = columns.begin;
    for (; j + 4 <= columns.end; j += 4) {
      for (Index next = j + 4; next < smaller(j + 8, columns.end); ++next)
        fetch_column(&a(rows.begin, next), smaller<Index>(rows.size(), 256));
      const V factors[] = {x[j], x[j + 1], x[j + 2], x[j + 3]};
      team.for_each(rows.size(), [&](Index k) {
        V sum = x[rows.begin + k];
        for (int s = 0; s < 4; ++s) sum -= a(rows.begin + k, j + s) * factors[s];
        x[rows.begin + k] = sum;
      });
    }
    for (; j < columns.end; ++j) {
      const V factor = x[j];
      team.for_each(rows.size(),
                    [&](Index k) { x[rows.begin + k] -= a(rows.begin + k, j) * factor; });
    }
  }
}

// A column's dot product is this many interleaved sums, and then their tree.
inline constexpr int dot_sums = 8;

template <class V>
FERRULE_INLINE V total_of_dot_sums(const V* sums) {
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

// x(columns) −= A(rows, columns)ᵀ·x(rows), or with Aᴴ, for up to a panel's columns. `sums` has room
// for theirs.
template <class T, class V>
FERRULE_INLINE void subtract_dots(Team team, const Block<const T>& a, Interval rows,
                                  Interval columns, bool conjugates, V* x,
                                  [[maybe_unused]] V* sums) {
  if (rows.size() <= 0) return;
  const auto entry = [&](Index i, Index k) {
    const T stored = a(i, columns.begin + k);
    return conjugates ? conj(stored) : stored;
  };
  if constexpr (FERRULE_DEVICE_PASS) {
    constexpr int count = loads_in_flight<V> / 2;
    team.for_each(columns.size(), dot_sums, [&](Index k, Index lane) {
      V sum{};
      for (Index i = rows.begin + lane; i < rows.end; i += Index{count} * dot_sums) {
        V terms[count];
        FERRULE_UNROLL
        for (int s = 0; s < count; ++s) {
          const Index row = smaller(i + Index{s} * dot_sums, rows.end - 1);
          terms[s] = entry(row, k) * x[row];
        }
        FERRULE_UNROLL
        for (int s = 0; s < count; ++s) {
          if (i + Index{s} * dot_sums < rows.end) sum += terms[s];
        }
      }
      sums[k * dot_sums + lane] = sum;
    });
    team.for_each(columns.size(),
                  [&](Index k) { x[columns.begin + k] -= total_of_dot_sums(sums + k * dot_sums); });
  } else {
    team.for_each(columns.size(), [&](Index k) {
      if (k + 2 < columns.size())
        fetch_column(&a(rows.begin, columns.begin + k + 2), smaller<Index>(rows.size(), 256));
      V own[dot_sums] = {};
      Index i = rows.begin;
      for (; i + dot_sums <= rows.end; i += dot_sums) {
        for (int s = 0; s < dot_sums; ++s) own[s] += entry(i + s, k) * x[i + s];
      }
      for (int s = 0; s < dot_sums - 1; ++s) {
        if (i + s < rows.end) own[s] += entry(i + s, k) * x[i + s];
      }
      x[columns.begin + k] -= total_of_dot_sums(own);
    });
  }
}

// One panel's unit lower or upper triangle, or that of its block's transpose.
template <class T>
struct PanelTriangle {
  Block<const T> block;
  const Pivot<T>* pivots;
  Index size;
  bool is_lower;
  bool transposes;
  bool permutes;  // with P before a lower triangle, or with Pᵀ after an upper

  FERRULE_INLINE T operator()(Index i, Index j) const {
    return transposes ? block(j, i) : block(i, j);
  }
  FERRULE_INLINE Index source(Index k) const { return permutes && is_lower ? pivots[k].source : k; }
  FERRULE_INLINE Index target(Index k) const {
    return permutes && !is_lower ? pivots[k].source : k;
  }
};

// `y` has room for the panel.
template <class T, class V>
FERRULE_INLINE void solve_triangle(Team team, const PanelTriangle<T>& a, V* x,
                                   [[maybe_unused]] V* y) {
  const Index size = a.size;
  if (size == 1) return;
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
  // A lane keeps one row's element, so that a step needs no barrier.
  team.for_each(lane_count(), [&](Index lane) {
    constexpr int count = loads_in_flight<T>;
    const Index i = smaller(lane, size - 1);
    const auto column = [&](Index step) {
      return a.is_lower ? smaller(step, size - 1) : larger<Index>(size - 1 - step, 0);
    };
    V own = x[a.source(i)];
    for (Index first = 0; first < size - 1; first += count) {
      T entries[count];
      FERRULE_UNROLL
      for (int s = 0; s < count; ++s) entries[s] = a(i, column(first + s));
      FERRULE_UNROLL
      for (int s = 0; s < count; ++s) {
        const Index j = column(first + s);
        const V term = entries[s] * from_lane(own, static_cast<int>(j));
        if (a.is_lower ? i > j : i < j) own -= term;
      }
    }
    if (lane < size) x[a.target(i)] = own;
  });
#else
  team.for_each(size, [&](Index k) { y[k] = x[a.source(k)]; });
  for (Index step = 1; step < size; ++step) {
    const Index j = a.is_lower ? step - 1 : size - step;
    const Index first = a.is_lower ? step : 0;
    const V factor = y[j];
    team.for_each(size - step, [&](Index k) { y[first + k] -= a(first + k, j) * factor; });
  }
  team.for_each(size, [&](Index k) { x[a.target(k)] = y[k]; });
#endif
}

// x = D⁻¹·x
template <class T, class V>
FERRULE_INLINE void divide_by_pivots(Team team, Span<const Pivot<T>> pivots, V* x) {
  team.for_each(pivots.size(), [&](Index k) {
    if (pivots[k].partner == 0) x[k] = pivots[k].inverse * x[k];
    if (pivots[k].partner != 1) return;
    const V first = x[k];
    x[k] = pivots[k].inverse * first + pivots[k].coupling * x[k + 1];
    x[k + 1] = pivots[k + 1].inverse * x[k + 1] + pivots[k + 1].coupling * first;
  });
}

}  // namespace ferrule::detail
