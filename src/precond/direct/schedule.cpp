#include "precond/direct/schedule.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace ferrule::detail {
namespace {

// Hands out stretches of the workspace, from the lowest gap that fits.
class Gaps {
 public:
  Index take(Index size) {
    if (size == 0) return 0;
    auto gap = std::ranges::find_if(gaps_, [&](const auto& each) { return each.second >= size; });
    const auto [start, length] = *gap;
    gap = gaps_.erase(gap);
    if (length > size) gaps_.emplace_hint(gap, start + size, length - size);
    peak_ = larger(peak_, start + size);
    return start;
  }

  void give_back(Index start, Index size) {
    if (size == 0) return;
    auto next = gaps_.lower_bound(start);
    if (start + size == next->first) {
      size += next->second;
      next = gaps_.erase(next);
    }
    if (next != gaps_.begin() && std::prev(next)->first + std::prev(next)->second == start) {
      std::prev(next)->second += size;
    } else {
      gaps_.emplace_hint(next, start, size);
    }
  }

  Index peak() const { return peak_; }

 private:
  std::map<Index, Index> gaps_{{0, no_index}};
  Index peak_ = 0;
};

// Fronts of one level do not depend on each other. Levels are numbered in the order of their work.
Lists find_levels(const FrontTree& tree, Index batch_entries) {
  std::vector<Vertex> level_of(tree.size());
  Vertex first_level = 0;
  Vertex levels = 0;
  Index entries = 0;
  for (Vertex front = 0; front < tree.size(); ++front) {
    if (entries > batch_entries) {
      first_level = levels;
      entries = 0;
    }
    entries += Index{tree.border(front)} * tree.border(front);
    Vertex& level = level_of[front] = first_level;
    for (const Vertex child : tree.children[front]) level = larger(level, level_of[child] + 1);
    levels = larger(levels, level + 1);
  }
  return group_by(level_of, levels);
}

class Scheduler {
 public:
  Scheduler(Schedule& schedule, bool is_hermitian, Vertex tile)
      : schedule_(schedule), fronts_(schedule.fronts), is_hermitian_(is_hermitian), tile_(tile) {}

  void add_factoring(const FrontTree& tree, const Lists& levels) {
    // A level's updates lie side by side, and are given back once all have been used.
    struct Stretch {
      Index start;
      Index size;
      Index unused;
    };
    Gaps gaps;
    std::vector<Stretch> stretches(levels.size());
    std::vector<Vertex> level_of(tree.size());
    for (Vertex level = 0; level < levels.size(); ++level) {
      Index updates = 0;
      Index uppers = 0;
      for (const Vertex f : levels[level]) {
        level_of[f] = level;
        updates += fronts_[f].border() * fronts_[f].border();
        uppers += is_hermitian_ ? Index{fronts_[f].size} * fronts_[f].pivots : 0;
      }
      Index next = (stretches[level] = {gaps.take(updates), updates, updates}).start;
      for (const Vertex f : levels[level]) {
        fronts_[f].update = std::exchange(next, next + fronts_[f].border() * fronts_[f].border());
        for (const Vertex child : tree.children[f]) {
          Stretch& stretch = stretches[level_of[child]];
          const Index size = fronts_[child].border() * fronts_[child].border();
          stretch.unused -= size;
          if (size > 0 && stretch.unused == 0) gaps.give_back(stretch.start, stretch.size);
        }
      }
      // These are first written after the assembly, and so may lie where the children were.
      gaps.give_back(next = gaps.take(uppers), uppers);
      for (const Vertex f : levels[level]) {
        if (is_hermitian_)
          fronts_[f].upper = std::exchange(next, next + Index{fronts_[f].size} * fronts_[f].pivots);
      }
      factor_level(levels[level]);
    }
    schedule_.workspace_entries = gaps.peak();
  }

  void add_solving(const Lists& levels) {
    for (Vertex level = 0; level < levels.size(); ++level) solve_forward(levels[level]);
    for (Vertex level = levels.size() - 1; level >= 0; --level) solve_backward(levels[level]);
  }

 private:
  using Level = std::span<const Vertex>;

  // add(number, front) adds the tasks of each front that has a pivot in that column.
  template <class Add>
  void add_stage(Work work, Vertex column, Level level, const Add& add) {
    const Index first = std::ssize(schedule_.tasks);
    for (const Vertex f : level) {
      if (fronts_[f].pivots > column) add(f, fronts_[f]);
    }
    if (std::ssize(schedule_.tasks) == first) return;
    (work < Work::forward ? schedule_.factor_stages : schedule_.solve_stages)
        .push_back({work, column, {first, std::ssize(schedule_.tasks)}});
  }

  void add(const Task& task) { schedule_.tasks.push_back(task); }

  // Calls step(column, fronts) for every `width`-th column, with the fronts that reach it.
  template <class Step>
  void for_each_column(Level level, Vertex width, const Step& step) {
    std::vector<Vertex> active(level.begin(), level.end());
    for (Vertex column = 0; !active.empty(); column += width) {
      step(column, Level(active));
      std::erase_if(active, [&](Vertex f) { return fronts_[f].pivots <= column + width; });
    }
  }

  void factor_level(Level level) {
    add_stage(Work::assemble, 0, level, [&](Vertex f, const Front& front) {
      const Vertex first = front.children_start < front.children_end ? 0 : front.pivots;
      for (Vertex j = first; j < front.size; j += assembled_columns) add({f, 0, j});
    });
    for_each_column(level, panel_width, [&](Vertex column, Level active) {
      add_stage(Work::diagonal_block, column, active, [&](Vertex f, const Front&) { add({f}); });
      add_stage(Work::panel_rows, column, active, [&](Vertex f, const Front& front) {
        for (Index i = front.panel(column).end; i < front.size; i += rows_of_panel_task)
          add({f, static_cast<Vertex>(i)});
      });
      const Vertex next = column + panel_width;
      add_stage(Work::product, next, active, [&](Vertex f, const Front& front) {
        for (Vertex j = next; j < smaller(front.pivots, next + update_width(next)); j += tile_) {
          for (Vertex i = j; i < front.size; i += tile_) add({f, i, j});
          const auto below = static_cast<Vertex>(front.panel(j).end);
          for (Vertex i = below; !is_hermitian_ && i < front.size; i += tile_) add({f, i, j, 1});
        }
      });
    });
    add_stage(Work::product, 0, level, [&](Vertex f, const Front& front) {
      for (Vertex j = front.pivots; j < front.size; j += tile_) {
        for (Vertex i = is_hermitian_ ? j : front.pivots; i < front.size; i += tile_)
          add({f, i, j});
      }
    });
  }

  void solve_forward(Level level) {
    for_each_column(level, band_width, [&](Vertex column, Level active) {
      add_stage(Work::forward, column, active, [&](Vertex f, const Front&) { add({f}); });
      add_stage(Work::forward_rows, column, active, [&](Vertex f, const Front& front) {
        for (Vertex i = front.end_of_band(column); i < front.size; i += band_width) add({f, i});
      });
    });
  }

  void solve_backward(Level level) {
    Vertex widest = 0;
    add_stage(Work::fetch, 0, level, [&](Vertex f, const Front& front) {
      if (front.size > band_width) add({f});
      widest = larger(widest, front.pivots);
    });
    for (Vertex column = (widest - 1) / band_width * band_width; column >= 0;
         column -= band_width) {
      add_stage(Work::backward_dots, column, level, [&](Vertex f, const Front& front) {
        const Vertex end = front.end_of_band(column);
        for (Vertex j = column; end < front.size && j < end; j += panel_width) add({f, end, j});
      });
      add_stage(Work::backward, column, level, [&](Vertex f, const Front&) { add({f}); });
    }
  }

  Schedule& schedule_;
  std::vector<Front>& fronts_;
  bool is_hermitian_;
  Vertex tile_;
};

}  // namespace

Schedule::Schedule(const FrontTree& tree, bool is_hermitian, const Granularity& granularity) {
  fronts.reserve(tree.size());
  for (Vertex f = 0; f < tree.size(); ++f) {
    const Vertex size = tree.pivots(f) + tree.border(f);
    const Index entries = Index{size} * tree.pivots(f);
    fronts.push_back({factor_entries, factor_entries + entries, 0, tree.borders.starts[f],
                      tree.first_pivots[f], tree.pivots(f), size, tree.parents[f],
                      static_cast<Vertex>(tree.children.starts[f]),
                      static_cast<Vertex>(tree.children.starts[f + 1])});
    factor_entries += is_hermitian ? entries : 2 * entries;
  }
  const Lists levels = find_levels(tree, granularity.batch_entries);
  Scheduler scheduler(*this, is_hermitian, granularity.tile);
  scheduler.add_factoring(tree, levels);
  scheduler.add_solving(levels);
}

}  // namespace ferrule::detail
