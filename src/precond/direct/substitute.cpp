// Forward and back substitution, front by front. Each front has its own part of the work vector, so
// children add into their parent in a fixed order, as in the factorisation.

#include <ferrule/parallel/for_each_team.hpp>

#include "dense/substitution.hpp"
#include "linalg/number_types.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {
namespace {

enum class System : std::uint8_t { hermitian, general, adjoint };

template <class T>
struct Operands {
  Span<const T> factors;
  Span<const Pivot<T>> pivots;
  Span<const Line> lines_of_b;
  Span<const Line> lines_of_x;
  Span<const T> b;
  Span<T> x;
  Span<T> work;
  Index first_of_x;
};

// With Aᴴ, it solves with Aᵀ between two conjugations, and the two triangles change roles.
template <class T>
class FrontSolver {
 public:
  static constexpr Index scratch_entries = Index{panel_width} * dot_sums;

  FERRULE_INLINE FrontSolver(Team team, System system, const FrontsView& all, Vertex front,
                             const Operands<T>& operands)
      : team_(team),
        system_(system),
        all_(all),
        operands_(operands),
        front_(all.fronts[front]),
        w_(operands.work.subspan(front_.vector_start(), front_.size)),
        scratch_(team.scratch<T>(scratch_entries)) {}

  FERRULE_INLINE void forward(Vertex column) const {
    if (column == 0) gather();
    const Vertex end = front_.end_of_band(column);
    for (Index j = column; j < smaller(end, front_.pivots); j += panel_width) {
      const Interval panel = front_.panel(j);
      const bool is_adjoint = system_ == System::adjoint;
      solve_panel(panel, true, !is_adjoint);
      if (is_adjoint) divide(panel);
      subtract_columns(team_, forward_part(), {panel.end, end}, panel, w_);
    }
  }

  FERRULE_INLINE void forward_rows(Vertex column, Vertex row) const {
    subtract_columns(team_, forward_part(), {row, smaller(row + band_width, front_.size)},
                     {column, front_.end_of_band(column)}, w_);
  }

  FERRULE_INLINE void fetch() const {
    if (system_ == System::hermitian) divide(front_.pivots);
    if (front_.parent == no_vertex) return;
    const Index start = all_.fronts[front_.parent].vector_start();
    team_.for_each(front_.border(), [&](Index k) {
      w_[front_.pivots + k] =
          operands_.work[start + all_.positions_in_parent[front_.border_start + k]];
    });
  }

  FERRULE_INLINE void backward_dots(Interval rows, Interval panel) const {
    const Block<const T> part = system_ == System::general ? upper() : lower();
    subtract_dots(team_, part, rows, panel, system_ == System::hermitian, w_, scratch_);
  }

  FERRULE_INLINE void backward(Vertex column) const {
    const Vertex end = front_.end_of_band(column);
    const Vertex pivots_end = smaller(end, front_.pivots);
    for (Index j = Index{pivots_end - 1} / panel_width * panel_width; j >= column;
         j -= panel_width) {
      const Interval panel = front_.panel(j);
      backward_dots({panel.end, end}, panel);
      if (system_ == System::general) divide(panel);
      solve_panel(panel, false, system_ != System::general);
    }
    team_.for_each(pivots_end - column, [&](Index k) {
      const Line line = operands_.lines_of_x[front_.first_pivot + column + k];
      const Index i = line.number - operands_.first_of_x;
      if (i >= 0 && i < operands_.x.size())
        operands_.x[i] = scaled(across_the_ends(w_[column + k]), line.exponent);
    });
  }

  FERRULE_INLINE const Front& front() const { return front_; }

 private:
  FERRULE_INLINE Block<const T> lower() const {
    return {operands_.factors, front_.lower, front_.size};
  }
  FERRULE_INLINE Block<const T> upper() const {
    return {operands_.factors, front_.upper, front_.size};
  }
  FERRULE_INLINE Block<const T> forward_part() const {
    return system_ == System::adjoint ? upper() : lower();
  }
  FERRULE_INLINE T across_the_ends(T value) const {
    return system_ == System::adjoint ? conj(value) : value;
  }
  FERRULE_INLINE Span<const Pivot<T>> pivots_of(Interval columns) const {
    return operands_.pivots.subspan(front_.first_pivot + columns.begin, columns.size());
  }

  FERRULE_INLINE void gather() const {
    team_.for_each(front_.size, [&](Index k) {
      w_[k] = T{};
      if (k >= front_.pivots) return;
      const Line line = operands_.lines_of_b[front_.first_pivot + k];
      w_[k] = scaled(across_the_ends(operands_.b[line.number]), line.exponent);
    });
    for (Vertex c = front_.children_start; c < front_.children_end; ++c) {
      const Front child = all_.fronts[all_.children[c]];
      team_.for_each(child.border(), [&](Index k) {
        w_[all_.positions_in_parent[child.border_start + k]] +=
            operands_.work[child.vector_start() + child.pivots + k];
      });
    }
  }

  FERRULE_INLINE void divide(Interval columns) const {
    divide_by_pivots(team_, pivots_of(columns), w_.subspan(columns.begin, columns.size()));
  }

  // P goes before a forward step, and Pᵀ after a backward one.
  FERRULE_INLINE void solve_panel(Interval panel, bool is_forward, bool permutes) const {
    const Span<const Pivot<T>> pivots = pivots_of(panel);
    const Span<T> y = scratch_.subspan(0, panel.size());
    const auto place = [&](Index k, bool moves) {
      return panel.begin + (moves ? pivots[k].source : k);
    };
    team_.for_each(y.size(), [&](Index k) { y[k] = w_[place(k, permutes && is_forward)]; });
    solve_triangle(team_, lower().from(panel.begin, panel.begin), is_forward,
                   system_ == System::adjoint, y);
    team_.for_each(y.size(), [&](Index k) { w_[place(k, permutes && !is_forward)] = y[k]; });
  }

  Team team_;
  System system_;
  FrontsView all_;
  Operands<T> operands_;
  Front front_;
  Span<T> w_;
  Span<T> scratch_;
};

template <class T>
struct Substitute {
  using IsScalarCode = void;
  System system;
  Work work;
  Vertex column;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all,
                                 const Operands<T>& operands) const {
    const Task task = all.tasks[team.index()];
    const FrontSolver<T> solver(team, system, all, task.front, operands);
    const Front& front = solver.front();
    if (work == Work::forward) solver.forward(column);
    if (work == Work::forward_rows) solver.forward_rows(column, task.row);
    if (work == Work::fetch || (work == Work::backward && front.size <= band_width)) solver.fetch();
    if (work == Work::backward_dots)
      solver.backward_dots({task.row, front.size}, front.panel(task.column));
    if (work == Work::backward) solver.backward(column);
  }
};

}  // namespace

template <class T>
void substitute(Context& ctx, const Factors<T>& factors, bool is_adjoint, const Access<const T>& b,
                Array<T>& x, Array<T>& work, Index first) {
  const Structure& s = *factors.structure;
  const System system = s.is_hermitian ? System::hermitian
                        : is_adjoint   ? System::adjoint
                                       : System::general;
  for (const Stage& stage : s.solve_stages) {
    const bool is_first = &stage == s.solve_stages.data();
    const bool is_wide = stage.work == Work::forward_rows || stage.work == Work::backward_dots;
    const Teams teams(stage.tasks.size(), scratch<T>(FrontSolver<T>::scratch_entries),
                      "direct: solve");
    for_each_team(ctx, teams.width(is_wide ? band_width : 2 * panel_width), s.view(stage),
                  bundle<Operands<T>>(read(factors.entries), read(factors.pivots),
                                      read(is_adjoint ? s.columns : s.rows),
                                      read(is_adjoint ? s.rows : s.columns), b,
                                      is_first ? write(x) : update(x),
                                      is_first ? write(work) : update(work), by_value(first)),
                  Substitute<T>{system, stage.work, stage.column});
  }
}

#define INSTANTIATE(T)                                                                           \
  template void substitute(Context&, const Factors<T>&, bool, const Access<const T>&, Array<T>&, \
                           Array<T>&, Index);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
