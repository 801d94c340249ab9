#include "precond/direct/schedule.hpp"

#include <algorithm>

#include "graph/elimination_tree.hpp"
#include "precond/direct/workspace.hpp"

namespace ferrule::detail {
namespace {

// In flops that take as long.
double factoring_work(const Front& front) {
  return flops_of_trapezium(front.size, front.pivots) + 30.0 * front.size * front.size + 20'000;
}
double solving_work(const Front& front) { return 4.0 * front.size * (front.pivots + 1) + 400; }

// The tree as tasks see it. The first level has the roots of the subtrees that are taken whole. The
// fronts of any other do not depend on each other.
struct Levels {
  Lists roots;
  std::vector<Vertex> first_fronts;  // of a whole subtree, or else the front itself
  std::vector<double> work;          // likewise

  Levels(const FrontTree& tree, std::span<const Front> fronts, double (*work_of)(const Front&),
         double subtree_share, Index batch_entries)
      : first_fronts(tree.size()), work(tree.size()) {
    double total = 0;
    for (Vertex f = 0; f < tree.size(); ++f) {
      total += work[f] = work_of(fronts[f]);
      first_fronts[f] = tree.children[f].empty() ? f : first_fronts[tree.children[f].front()];
      for (const Vertex child : tree.children[f]) work[f] += work[child];
    }
    const auto is_whole = [&](Vertex f) {
      return subtree_share >= 1 || work[f] <= subtree_share * total;
    };
    std::vector<Vertex> level_of(tree.size(), no_vertex);
    Vertex first_level = 1;
    Vertex levels = 1;
    Index entries = 0;
    for (Vertex f = 0; f < tree.size(); ++f) {
      if (is_whole(f)) {
        if (tree.parents[f] == no_vertex || !is_whole(tree.parents[f])) level_of[f] = 0;
        continue;
      }
      if (entries > batch_entries) {
        first_level = levels;
        entries = 0;
      }
      entries += fronts[f].border() * fronts[f].border();
      Vertex& level = level_of[f] = first_level;
      for (const Vertex child : tree.children[f]) level = larger(level, level_of[child] + 1);
      levels = larger(levels, level + 1);
      first_fronts[f] = f;
      work[f] = work_of(fronts[f]);
    }
    roots = group_by(level_of, levels);
  }
};

class Scheduler {
 public:
  Scheduler(Schedule& schedule, bool is_hermitian, const Granularity& granularity)
      : schedule_(schedule),
        fronts_(schedule.fronts),
        is_hermitian_(is_hermitian),
        granularity_(granularity) {}

  void add_factoring(const Levels& levels) {
    add_subtrees(Work::factor_fronts, levels, levels.roots[0]);
    for (Vertex level = 1; level < levels.roots.size(); ++level) factor_level(levels.roots[level]);
  }

  void add_solving(const Levels& levels) {
    const auto solve = [&](Vertex level, bool is_forward) {
      const bool has_tall = level > 0 && std::ranges::any_of(levels.roots[level], [&](Vertex f) {
                              return fronts_[f].size > band_width;
                            });
      if (!has_tall) {
        add_subtrees(is_forward ? Work::forward_fronts : Work::backward_fronts, levels,
                     levels.roots[level]);
      } else if (is_forward) {
        solve_forward(levels.roots[level]);
      } else {
        solve_backward(levels.roots[level]);
      }
    };
    for (Vertex level = 0; level < levels.roots.size(); ++level) solve(level, true);
    for (Vertex level = levels.roots.size() - 1; level >= 0; --level) solve(level, false);
  }

 private:
  using Level = std::span<const Vertex>;

  // add(number, front) adds the tasks of each front that has a pivot in that column.
  template <class Add>
  void add_stage(Work work, Vertex column, Level level, const Add& add) {
    stage_ = {work, column, {std::ssize(schedule_.tasks), 0}, 0, 0};
    for (const Vertex f : level) {
      if (fronts_[f].pivots > column) add(f, fronts_[f]);
    }
    stage_.tasks.end = std::ssize(schedule_.tasks);
    if (stage_.tasks.size() == 0) return;
    (work < Work::forward_fronts ? schedule_.factor_stages : schedule_.solve_stages)
        .push_back(stage_);
  }

  void add(const Task& task, double flops) {
    schedule_.tasks.push_back(task);
    stage_.largest_front = larger(stage_.largest_front, fronts_[task.front].size);
    stage_.flops += static_cast<Index>(flops);
  }

  void add_subtrees(Work work, const Levels& levels, Level roots) {
    add_stage(work, 0, roots,
              [&](Vertex f, const Front&) { add({f, levels.first_fronts[f]}, levels.work[f]); });
  }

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
    const Vertex tile = granularity_.tile;
    const Vertex assembled = granularity_.assembled_columns;
    constexpr double square = panel_width * panel_width;
    add_stage(Work::assemble, 0, level, [&](Vertex f, const Front& front) {
      const Vertex first = front.children_start < front.children_end ? 0 : front.pivots;
      for (Vertex j = first; j < front.size; j += assembled)
        add({f, 0, j}, 4.0 * assembled * front.size);
    });
    for_each_column(level, panel_width, [&](Vertex column, Level active) {
      add_stage(Work::diagonal_block, column, active,
                [&](Vertex f, const Front&) { add({f}, square * panel_width); });
      add_stage(Work::panel_rows, column, active, [&](Vertex f, const Front& front) {
        for (Index i = front.panel(column).end; i < front.size; i += rows_of_panel_task)
          add({f, static_cast<Vertex>(i)}, square * rows_of_panel_task / 2);
      });
      const Vertex next = column + panel_width;
      add_stage(Work::product, next, active, [&](Vertex f, const Front& front) {
        const double flops = 0.25 * tile * smaller(tile, update_width(next)) * update_width(next);
        for (Vertex j = next; j < smaller(front.pivots, next + update_width(next)); j += tile) {
          for (Vertex i = j; i < front.size; i += tile) add({f, i, j}, flops);
          const auto below = static_cast<Vertex>(front.panel(j).end);
          for (Vertex i = below; !is_hermitian_ && i < front.size; i += tile)
            add({f, i, j, 1}, flops);
        }
      });
    });
    add_stage(Work::product, 0, level, [&](Vertex f, const Front& front) {
      const auto side = static_cast<double>(smaller<Index>(tile, front.border()));
      for (Vertex j = front.pivots; j < front.size; j += tile) {
        for (Vertex i = is_hermitian_ ? j : front.pivots; i < front.size; i += tile)
          add({f, i, j}, side * side * (1 + front.pivots / 4.0));
      }
    });
  }

  void solve_forward(Level level) {
    for_each_column(level, band_width, [&](Vertex column, Level active) {
      add_stage(Work::forward_band, column, active,
                [&](Vertex f, const Front& front) { add({f}, band_flops(front, column)); });
      add_stage(Work::forward_rows, column, active, [&](Vertex f, const Front& front) {
        for (Vertex i = front.end_of_band(column); i < front.size; i += band_width)
          add({f, i}, 2 * band_flops(front, column));
      });
    });
  }

  void solve_backward(Level level) {
    Vertex last = 0;
    add_stage(Work::fetch, 0, level, [&](Vertex f, const Front& front) {
      add({f}, 4.0 * front.size);
      last = larger(last, front.last_band());
    });
    for (Vertex column = last; column >= 0; column -= band_width) {
      add_stage(Work::backward_dots, column, level, [&](Vertex f, const Front& front) {
        const Vertex end = front.end_of_band(column);
        for (Vertex j = 0; end < front.size && j < end; j += panel_width)
          add({f, end, j},
              4.0 * panel_width * (end < front.pivots ? band_width : front.size - end));
      });
      add_stage(Work::backward_band, column, level,
                [&](Vertex f, const Front& front) { add({f}, band_flops(front, column)); });
    }
  }

  static double band_flops(const Front& front, Vertex column) {
    return 2.0 * smaller(front.pivots - column, band_width) * smaller(front.size, band_width);
  }

  Schedule& schedule_;
  std::vector<Front>& fronts_;
  bool is_hermitian_;
  Granularity granularity_;
  Stage stage_{Work::assemble, 0, 0, 0, 0};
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
  const Levels levels(tree, fronts, factoring_work, granularity.subtree_share,
                      granularity.batch_entries);
  workspace_entries =
      lay_out_workspace(fronts, tree, levels.roots, levels.first_fronts, is_hermitian);
  Scheduler scheduler(*this, is_hermitian, granularity);
  scheduler.add_factoring(levels);
  scheduler.add_solving(Levels(tree, fronts, solving_work, granularity.subtree_share, no_index));
}

}  // namespace ferrule::detail
