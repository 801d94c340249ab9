#include <algorithm>

#include "precond/direct/analysis.hpp"

namespace ferrule::detail {
namespace {

// Shifts in steps of `LogSize`.
struct Shifts {
  std::vector<Index> rows;
  std::vector<Index> columns;

  void make_symmetric() {
    for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = columns[k] = (rows[k] + columns[k]) / 2;
  }

  bool are_within(Index most) const {
    const auto is_within = [most](Index shift) { return std::abs(shift) <= most; };
    return std::ranges::all_of(rows, is_within) && std::ranges::all_of(columns, is_within);
  }
};

std::vector<LogSize> diagonal_of(const Lists& pattern, std::span<const LogSize> sizes) {
  std::vector<LogSize> diagonal(pattern.size(), log_of_zero);
  for (Vertex i = 0; i < pattern.size(); ++i) {
    for (Index e = pattern.starts[i]; e < pattern.starts[i + 1]; ++e) {
      if (pattern.items[e] == i) diagonal[i] = sizes[e];
    }
  }
  return diagonal;
}

// Ruiz's iteration, which brings the largest entry of each row and column towards one.
Shifts equilibrate(const Lists& pattern, std::span<const LogSize> sizes) {
  constexpr int sweeps = 12;
  const Vertex n = pattern.size();
  Shifts shifts{std::vector<Index>(n), std::vector<Index>(n)};
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    Shifts largest{std::vector<Index>(n, -no_index), std::vector<Index>(n, -no_index)};
    for (Vertex i = 0; i < n; ++i) {
      for (Index e = pattern.starts[i]; e < pattern.starts[i + 1]; ++e) {
        if (sizes[e] == log_of_zero) continue;
        const Vertex j = pattern.items[e];
        const Index size = sizes[e] + shifts.rows[i] + shifts.columns[j];
        largest.rows[i] = larger(largest.rows[i], size);
        largest.columns[j] = larger(largest.columns[j], size);
      }
    }
    for (Vertex k = 0; k < n; ++k) {
      if (largest.rows[k] != -no_index) shifts.rows[k] -= largest.rows[k] / 2;
      if (largest.columns[k] != -no_index) shifts.columns[k] -= largest.columns[k] / 2;
    }
  }
  return shifts;
}

// Cuts the matching's cycles into pairs (Duff and Pralet, 2005). Two unknowns that can each be a
// pivot alone are left apart, which saves fill.
std::vector<Vertex> find_partners(std::span<const Vertex> next, std::span<const LogSize> diagonal,
                                  std::span<const Index> shifts) {
  constexpr Index least_alone = -6 * Index{log_steps};
  const auto scaled = [&](Vertex v) { return diagonal[v] + 2 * shifts[v]; };
  std::vector<Vertex> partners(next.size(), no_vertex);
  std::vector<bool> is_seen(next.size());
  std::vector<Vertex> cycle;
  for (Vertex start = 0; start < std::ssize(next); ++start) {
    cycle.clear();
    for (Vertex v = start; !is_seen[v]; v = next[v]) {
      is_seen[v] = true;
      cycle.push_back(v);
    }
    const std::size_t odd = cycle.size() % 2;
    if (odd == 1) std::ranges::rotate(cycle, std::ranges::max_element(cycle, {}, scaled));
    for (std::size_t k = odd; k < cycle.size(); k += 2) {
      if (smaller(scaled(cycle[k]), scaled(cycle[k + 1])) >= least_alone) continue;
      partners[cycle[k]] = cycle[k + 1];
      partners[cycle[k + 1]] = cycle[k];
    }
  }
  return partners;
}

std::vector<int> exponents_of(const std::vector<Index>& shifts, int most) {
  std::vector<int> exponents(shifts.size());
  std::ranges::transform(shifts, exponents.begin(), [most](Index shift) {
    static_assert(log_steps == 1 << 8);
    return static_cast<int>(std::clamp<Index>((shift + log_steps / 2) >> 8, -most, most));
  });
  return exponents;
}

}  // namespace

Balance balance(const Lists& pattern, std::span<const LogSize> sizes, Factoring factoring,
                int most_exponent) {
  const Vertex n = pattern.size();
  Balance result{ascending(n), {}, {}, std::vector<Vertex>(n, no_vertex)};
  Shifts shifts;
  if (factoring == Factoring::definite) {
    for (const LogSize size : diagonal_of(pattern, sizes))
      shifts.rows.push_back(size != log_of_zero ? -size / 2 : 0);
    shifts.columns = shifts.rows;
  } else {
    Matching matching(pattern, sizes);
    result.unmatched_row = matching.unmatched_row;
    shifts = {std::move(matching.row_shifts), std::move(matching.column_shifts)};
    if (factoring == Factoring::indefinite) shifts.make_symmetric();
    // Along a chain of entries, a matching's scales can grow without bound.
    if (!shifts.are_within(Index{most_exponent} * log_steps / 2) ||
        result.unmatched_row != no_vertex)
      shifts = equilibrate(pattern, sizes);
    if (factoring == Factoring::general) {
      result.row_of_column = std::move(matching.row_of_column);
    } else {
      shifts.make_symmetric();
      result.partners =
          find_partners(matching.row_of_column, diagonal_of(pattern, sizes), shifts.rows);
    }
  }
  result.row_exponents = exponents_of(shifts.rows, most_exponent);
  result.column_exponents = exponents_of(shifts.columns, most_exponent);
  return result;
}

}  // namespace ferrule::detail
