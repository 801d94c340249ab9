#pragma once

// The steps of a triangular solve with one vector, on a team.

#include "dense/block.hpp"
#include "dense/pivot.hpp"

namespace ferrule::detail {

// x(rows) −= A(rows, columns)·x(columns), with each row's terms in order.
template <class T>
FERRULE_INLINE void subtract_columns(Team team, const Block<const T>& a, Interval rows,
                                     Interval columns, Span<T> x) {
  if constexpr (FERRULE_DEVICE_PASS) {
    team.for_each(rows.size(), [&](Index k) {
      T sum = x[rows.begin + k];
      for (Index j = columns.begin; j < columns.end; ++j) sum -= a(rows.begin + k, j) * x[j];
      x[rows.begin + k] = sum;
    });
  } else {
    for (Index j = columns.begin; j < columns.end; ++j) {
      const T factor = x[j];
      team.for_each(rows.size(),
                    [&](Index k) { x[rows.begin + k] -= a(rows.begin + k, j) * factor; });
    }
  }
}

// A column's dot product is this many interleaved sums, and then their tree.
inline constexpr int dot_sums = 8;

// x(columns) −= A(rows, columns)ᵀ·x(rows), or with Aᴴ. `sums` has room for a panel's columns.
template <class T>
FERRULE_INLINE void subtract_dots(Team team, const Block<const T>& a, Interval rows,
                                  Interval columns, bool conjugates, Span<T> x, Span<T> sums) {
  if (rows.size() == 0) return;
  constexpr int each = FERRULE_DEVICE_PASS ? 1 : dot_sums;
  team.for_each(columns.size(), dot_sums / each, [&](Index k, Index lane) {
    const auto term = [&](Index i) {
      const T entry = a(i, columns.begin + k);
      return (conjugates ? conj(entry) : entry) * x[i];
    };
    T own[each] = {};
    Index i = rows.begin + lane;
    for (; i + each <= rows.end; i += dot_sums) {
      for (int s = 0; s < each; ++s) own[s] += term(i + s);
    }
    const Index first = k * dot_sums + lane;
    for (int s = 0; s < each; ++s) sums[first + s] = own[s];
    for (int s = 0; i + s < rows.end; ++s) sums[first + s] += term(i + s);
  });
  team.for_each(columns.size(), [&](Index k) {
    const auto four = [&](Index s) {
      return (sums[s] + sums[s + 1]) + (sums[s + 2] + sums[s + 3]);
    };
    x[columns.begin + k] -= four(k * dot_sums) + four(k * dot_sums + 4);
  });
}

// Solves with the block's unit lower or upper triangle, or with that of its transpose.
template <class T>
FERRULE_INLINE void solve_triangle(Team team, const Block<const T>& a, bool is_lower,
                                   bool transposes, Span<T> x) {
  for (Index step = 1; step < x.size(); ++step) {
    const Index j = is_lower ? step - 1 : x.size() - step;
    const Index first = is_lower ? step : 0;
    const T factor = x[j];
    team.for_each(x.size() - step, [&](Index k) {
      x[first + k] -= (transposes ? a(j, first + k) : a(first + k, j)) * factor;
    });
  }
}

// x = D⁻¹·x
template <class T>
FERRULE_INLINE void divide_by_pivots(Team team, Span<const Pivot<T>> pivots, Span<T> x) {
  team.for_each(pivots.size(), [&](Index k) {
    if (pivots[k].partner == 0) x[k] *= pivots[k].inverse;
    if (pivots[k].partner != 1) return;
    const T first = x[k];
    x[k] = pivots[k].inverse * first + pivots[k].coupling * x[k + 1];
    x[k + 1] = pivots[k + 1].inverse * x[k + 1] + pivots[k + 1].coupling * first;
  });
}

}  // namespace ferrule::detail
