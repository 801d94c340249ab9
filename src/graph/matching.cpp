#include "graph/matching.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace ferrule::detail {
namespace {

// Adds rows to a matching, each by the cheapest path of swaps that ends at a free column.
class Augmenter {
 public:
  Augmenter(const Lists& pattern, std::span<const LogSize> sizes, Matching& matching)
      : pattern_(pattern),
        sizes_(sizes),
        matching_(matching),
        column_of_row_(pattern.size(), no_vertex),
        distances_(pattern.size(), no_index),
        came_from_(pattern.size()) {}

  // Calls visit(column, slack) for each entry that is not zero.
  template <class Visit>
  void visit_row(Vertex row, const Visit& visit) const {
    for (Index e = pattern_.starts[row]; e < pattern_.starts[row + 1]; ++e) {
      const Vertex column = pattern_.items[e];
      if (sizes_[e] != log_of_zero)
        visit(column, -(sizes_[e] + matching_.row_shifts[row] + matching_.column_shifts[column]));
    }
  }

  bool is_matched(Vertex row) const { return column_of_row_[row] != no_vertex; }

  void pair(Vertex row, Vertex column) {
    column_of_row_[row] = column;
    matching_.row_of_column[column] = row;
  }

  // Dijkstra's search, on the slacks.
  void augment(Vertex root) {
    Vertex end = no_vertex;
    Index shortest = no_index;
    Index distance = 0;
    for (Vertex row = root; row != no_vertex;) {
      visit_row(row, [&](Vertex column, Index slack) {
        const Index further = distance + slack;
        if (further >= shortest || further >= distances_[column]) return;
        if (std::exchange(distances_[column], further) == no_index) reached_.push_back(column);
        came_from_[column] = row;
        if (matching_.row_of_column[column] == no_vertex) {
          end = column;
          shortest = further;
        } else if (slack == 0) {
          level_.push_back(column);
        } else {
          heap_.emplace_back(further, column);
          std::ranges::push_heap(heap_, std::greater<>());
        }
      });
      row = next_row(distance, shortest);
    }
    if (end != no_vertex) {
      shift_duals(root, shortest);
      for (Vertex column = end; column != no_vertex;) {
        const Vertex row = came_from_[column];
        const Vertex freed = column_of_row_[row];
        pair(row, column);
        column = freed;
      }
    }
    // No later path can end through the columns of a search that failed.
    for (const Vertex column : reached_)
      distances_[column] = end != no_vertex ? no_index : -no_index;
    reached_.clear();
    heap_.clear();
    level_.clear();
    level_head_ = 0;
  }

 private:
  Vertex next_row(Index& distance, Index shortest) {
    if (distance >= shortest) return no_vertex;
    if (level_head_ < level_.size()) return matching_.row_of_column[level_[level_head_++]];
    while (!heap_.empty() && heap_.front().first < shortest) {
      std::ranges::pop_heap(heap_, std::greater<>());
      const auto [nearest, column] = heap_.back();
      heap_.pop_back();
      if (nearest != distances_[column]) continue;
      distance = nearest;
      return matching_.row_of_column[column];
    }
    return no_vertex;
  }

  void shift_duals(Vertex root, Index shortest) {
    matching_.row_shifts[root] += shortest;
    for (const Vertex column : reached_) {
      if (distances_[column] >= shortest) continue;
      matching_.column_shifts[column] -= shortest - distances_[column];
      matching_.row_shifts[matching_.row_of_column[column]] += shortest - distances_[column];
    }
  }

  const Lists& pattern_;
  std::span<const LogSize> sizes_;
  Matching& matching_;
  std::vector<Vertex> column_of_row_;
  std::vector<Index> distances_;
  std::vector<Vertex> came_from_;
  std::vector<Vertex> reached_;
  std::vector<std::pair<Index, Vertex>> heap_;
  std::vector<Vertex> level_;  // at the present distance, where no heap is needed
  std::size_t level_head_ = 0;
};

}  // namespace

// Between powers of two it is linear, which is off by less than a tenth.
LogSize log_size(double modulus) {
  if (modulus == 0 || !std::isfinite(modulus)) return log_of_zero;
  int exponent = 0;
  const double fraction = std::frexp(modulus, &exponent);
  return (exponent - 2) * log_steps + static_cast<LogSize>(fraction * 2 * log_steps);
}

Matching::Matching(const Lists& pattern, std::span<const LogSize> sizes)
    : row_of_column(pattern.size(), no_vertex),
      row_shifts(pattern.size()),
      column_shifts(pattern.size()) {
  const Vertex n = pattern.size();
  Augmenter augmenter(pattern, sizes, *this);
  std::vector<Index> least_in_column(n, no_index);
  for (Vertex row = 0; row < n; ++row) {
    Index least = no_index;
    augmenter.visit_row(row,
                        [&](Vertex /*column*/, Index slack) { least = smaller(least, slack); });
    if (least != no_index) row_shifts[row] = least;
    augmenter.visit_row(row, [&](Vertex column, Index slack) {
      least_in_column[column] = smaller(least_in_column[column], slack);
    });
  }
  for (Vertex j = 0; j < n; ++j)
    column_shifts[j] = least_in_column[j] != no_index ? least_in_column[j] : 0;

  // The diagonal goes first, which keeps a symmetric pattern so.
  for (const bool takes_any : {false, true}) {
    for (Vertex row = 0; row < n; ++row) {
      augmenter.visit_row(row, [&](Vertex column, Index slack) {
        if (slack == 0 && (takes_any || column == row) && !augmenter.is_matched(row) &&
            row_of_column[column] == no_vertex) {
          augmenter.pair(row, column);
        }
      });
    }
  }
  for (Vertex row = 0; row < n; ++row) {
    if (!augmenter.is_matched(row)) augmenter.augment(row);
  }
  for (Vertex row = 0, column = 0; row < n; ++row) {
    if (augmenter.is_matched(row)) continue;
    if (unmatched_row == no_vertex) unmatched_row = row;
    while (row_of_column[column] != no_vertex) ++column;
    augmenter.pair(row, column);
  }
}

}  // namespace ferrule::detail
