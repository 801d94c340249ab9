#pragma once

// Forward and back substitution, front by front. Each front has its own part of the work vector, so
// children add into their parent in a fixed order, as in the factorisation.

#include "dense/substitution.hpp"
#include "linalg/interleaved.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {

enum class FactoredSystem : std::uint8_t { hermitian, general, adjoint };

// A V is a number or a quad. Each of a row's quads is a share, with its own work vector.
template <class T, class V>
struct SolveOperands {
  Span<const T> factors;
  Span<const Pivot<T>> pivots;
  Span<const Line> lines_of_b;
  Span<const Line> lines_of_x;
  Span<const V> b;
  Span<V> x;
  Span<V> work;
  Index first_of_x;
};

// With Aᴴ, it solves with Aᵀ between two conjugations, and the two triangles change roles.
template <class T, class V>
class FrontSolver {
 public:
  static constexpr Index scratch_entries = Index{panel_width} * dot_sums;

  struct Share {
    Index number;
    Index count;
    Index work_start;
  };

  FERRULE_INLINE FrontSolver(Team team, FactoredSystem system, const FrontsView& all, Vertex front,
                             const SolveOperands<T, V>& operands, Share share, Span<V> scratch)
      : team_(team),
        system_(system),
        all_(all),
        operands_(operands),
        share_(share),
        front_(all.fronts[front]),
        w_(operands.work.subspan(share.work_start + front_.vector_start(), front_.size).data()),
        scratch_(scratch.data()) {}

  FERRULE_INLINE const Front& front() const { return front_; }

  FERRULE_INLINE void forward_band(Vertex column) const {
    if (column == 0) gather();
    const Vertex end = front_.end_of_band(column);
    for (Index j = column; j < smaller(end, front_.pivots); j += panel_width) {
      const Interval panel = front_.panel(j);
      solve_panel(panel, true, !is_adjoint());
      if (is_adjoint()) divide(panel);
      subtract_columns(team_, forward_part(), {panel.end, end}, panel, w_);
    }
  }

  FERRULE_INLINE void forward_rows(Vertex column, Interval rows) const {
    subtract_columns(team_, forward_part(), rows, {column, front_.end_of_band(column)}, w_);
  }

  FERRULE_INLINE void fetch() const {
    if (system_ == FactoredSystem::hermitian) divide(front_.pivots);
    if (front_.parent == no_vertex) return;
    const Index start = share_.work_start + all_.fronts[front_.parent].vector_start();
    fetch_small_front(system_ == FactoredSystem::general);
    team_.for_each(front_.border(), [&](Index k) {
      w_[front_.pivots + k] =
          operands_.work[start + all_.positions_in_parent[front_.border_start + k]];
    });
  }

  // With the band that follows this one, or after the last, with the border.
  FERRULE_INLINE void backward_dots(Vertex column, Interval pivots) const {
    const Vertex end = front_.end_of_band(column);
    const Interval rows(end, end < front_.pivots ? front_.end_of_band(end) : front_.size);
    for (Index j = pivots.begin; rows.size() > 0 && j < pivots.end; j += panel_width)
      dots(rows, front_.panel(j));
  }

  FERRULE_INLINE void backward_band(Vertex column) const {
    const Vertex end = front_.end_of_band(column);
    const Vertex pivots_end = smaller(end, front_.pivots);
    for (Index j = Index{pivots_end - 1} / panel_width * panel_width; j >= column;
         j -= panel_width) {
      const Interval panel = front_.panel(j);
      dots({panel.end, end}, panel);
      if (system_ == FactoredSystem::general) divide(panel);
      solve_panel(panel, false, system_ != FactoredSystem::general);
    }
    team_.for_each(pivots_end - column, [&](Index k) {
      const Line line = operands_.lines_of_x[front_.first_pivot + column + k];
      const Index i = (line.number - operands_.first_of_x) * share_.count + share_.number;
      if (i >= 0 && i < operands_.x.size()) operands_.x[i] = at_an_end(w_[column + k], line);
    });
  }

 private:
  FERRULE_INLINE bool is_adjoint() const { return system_ == FactoredSystem::adjoint; }
  FERRULE_INLINE Block<const T> part(bool is_upper) const {
    return {operands_.factors.data(), is_upper ? front_.upper : front_.lower, front_.size};
  }
  FERRULE_INLINE Block<const T> forward_part() const { return part(is_adjoint()); }
  FERRULE_INLINE V at_an_end(V value, Line line) const {
    return for_each_number(value, [&](T number) {
      return scaled(is_adjoint() ? conj(number) : number, line.exponent);
    });
  }
  FERRULE_INLINE Span<const Pivot<T>> pivots_of(Interval columns) const {
    return operands_.pivots.subspan(front_.first_pivot + columns.begin, columns.size());
  }

  FERRULE_INLINE void fetch_small_front(bool is_upper) const {
    if (front_.size <= 2 * panel_width)
      fetch_column(part(is_upper).data(), Index{front_.size} * front_.pivots);
  }

  FERRULE_INLINE void gather() const {
    fetch_small_front(is_adjoint());
    team_.for_each(front_.pivots, [&](Index k) {
      const Line line = operands_.lines_of_b[front_.first_pivot + k];
      w_[k] = at_an_end(operands_.b[line.number * share_.count + share_.number], line);
    });
    team_.for_each(front_.border(), [&](Index k) { w_[front_.pivots + k] = V{}; });
    for (Vertex c = front_.children_start; c < front_.children_end; ++c) {
      const Front& child = all_.fronts[all_.children[c]];
      const Index from = share_.work_start + child.vector_start() + child.pivots;
      const Index positions = child.border_start;
      team_.for_each(child.border(), [&](Index k) {
        w_[all_.positions_in_parent[positions + k]] += operands_.work[from + k];
      });
    }
  }

  FERRULE_INLINE void dots(Interval rows, Interval panel) const {
    subtract_dots(team_, part(system_ == FactoredSystem::general), rows, panel,
                  system_ == FactoredSystem::hermitian, w_, scratch_);
  }

  FERRULE_INLINE void divide(Interval columns) const {
    divide_by_pivots(team_, pivots_of(columns), w_ + columns.begin);
  }

  FERRULE_INLINE void solve_panel(Interval panel, bool is_forward, bool permutes) const {
    const PanelTriangle<T> triangle{part(false).from(panel.begin, panel.begin),
                                    pivots_of(panel).data(),
                                    panel.size(),
                                    is_forward,
                                    is_adjoint(),
                                    permutes};
    solve_triangle(team_, triangle, w_ + panel.begin, scratch_);
  }

  Team team_;
  FactoredSystem system_;
  const FrontsView& all_;
  const SolveOperands<T, V>& operands_;
  Share share_;
  Front front_;
  V* w_;
  V* scratch_;
};

template <class T, class V, bool IsForward>
struct Substitute {
  using IsScalarCode = void;
  using Solver = FrontSolver<T, V>;
  FactoredSystem system;
  Work work;
  Vertex stage_column;
  // A GPU gives each share its own teams. A CPU takes them in turn, while a band is in its cache.
  unsigned teams_of_a_task;
  unsigned shares_of_a_team;
  Index work_size;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all,
                                 const SolveOperands<T, V>& operands) const {
    const unsigned teams = std::is_same_v<T, V> ? 1 : teams_of_a_task;
    const Index shares = std::is_same_v<T, V> ? 1 : shares_of_a_team;
    const Task task = all.tasks[static_cast<unsigned>(team.index()) / teams];
    const Index first_share = static_cast<unsigned>(team.index()) % teams;
    const Span<V> scratch = team.scratch<V>(Solver::scratch_entries);
    const Vertex fronts = is_whole() ? task.front - task.row + 1 : 1;
    for (Vertex k = 0; k < fronts; ++k) {
      const Vertex front = task.front - (IsForward ? fronts - 1 - k : k);
      const Vertex last = is_whole() ? all.fronts[front].last_band() : 0;
      for (Vertex step = 0; step <= last; step += band_width) {
        for (Index share = first_share; share < first_share + shares; ++share) {
          const Solver solver(team, system, all, front, operands,
                              {share, teams * shares, share * work_size}, scratch);
          if constexpr (IsForward) {
            go_forward(solver, task, stage_column + step);
          } else {
            go_backward(solver, task, stage_column + last - step);
          }
        }
      }
    }
  }

  FERRULE_INLINE bool is_whole() const {
    return work == Work::forward_fronts || work == Work::backward_fronts;
  }

  FERRULE_INLINE void go_forward(const Solver& solver, const Task& task, Vertex column) const {
    const Front& front = solver.front();
    if (work != Work::forward_rows) solver.forward_band(column);
    if (work == Work::forward_band) return;
    solver.forward_rows(
        column, is_whole() ? Interval(front.end_of_band(column), front.size)
                           : Interval(task.row, smaller(task.row + band_width, front.size)));
  }

  FERRULE_INLINE void go_backward(const Solver& solver, const Task& task, Vertex column) const {
    const Front& front = solver.front();
    if (is_whole() ? column == front.last_band() : work == Work::fetch) solver.fetch();
    if (work == Work::fetch) return;
    if (work != Work::backward_band)
      solver.backward_dots(
          column, is_whole() ? Interval(front.end_of_band(column)) : front.panel(task.column));
    if (work != Work::backward_dots) solver.backward_band(column);
  }
};

template <class V, class T>
void run_solve_stages(Context& ctx, const Factors<T>& factors, bool is_adjoint, int shares,
                      const Access<const V>& b, Array<T>& x, Array<T>& work, Index first_of_x) {
  const Structure& s = *factors.structure;
  const FactoredSystem system = s.is_hermitian ? FactoredSystem::hermitian
                                : is_adjoint   ? FactoredSystem::adjoint
                                               : FactoredSystem::general;
  const unsigned teams_of_a_task = computes_on_host(ctx) ? 1 : shares;
  for (const Stage& stage : s.solve_stages) {
    const Intent intent = &stage == s.solve_stages.data() ? Intent::write : Intent::update;
    const auto launch = [&]<bool IsForward>() {
      const Teams teams =
          s.teams(stage, scratch<V>(FrontSolver<T, V>::scratch_entries),
                  IsForward ? "direct: forward" : "direct: backward", teams_of_a_task);
      // Many teams fill a GPU by themselves, and small ones wait less at their barriers.
      const bool is_narrow = stage.largest_front <= 2 * panel_width ||
                             (stage.largest_front <= band_width && stage.tasks.size() > 1000);
      for_each_team(ctx, teams.width(is_narrow ? 2 * panel_width : band_width), s.view(stage),
                    bundle<SolveOperands<T, V>>(read(factors.entries), read(factors.pivots),
                                                read(is_adjoint ? s.columns : s.rows),
                                                read(is_adjoint ? s.rows : s.columns), b,
                                                access_as<V>(x, intent), access_as<V>(work, intent),
                                                by_value(first_of_x)),
                    Substitute<T, V, IsForward>{system, stage.work, stage.column, teams_of_a_task,
                                                shares / teams_of_a_task, work_size(s)});
    };
    if (stage.work < Work::backward_fronts) {
      launch.template operator()<true>();
    } else {
      launch.template operator()<false>();
    }
  }
}

}  // namespace ferrule::detail
