// The numerical factorisation.

#include <ferrule/parallel/for_each.hpp>

#include "dense/team_product.hpp"
#include "linalg/number_types.hpp"
#include "precond/direct/factors.hpp"
#include "precond/direct/front_steps.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct PlaceRow {
  using IsScalarCode = void;
  bool is_hermitian;

  FERRULE_INLINE void operator()(Index i, const PatternView& pattern, Span<const T> values,
                                 Span<const Line> rows, Span<const Line> columns,
                                 Span<const Vertex> place_of, Span<const Vertex> front_of,
                                 Span<const Front> fronts, Span<const Vertex> borders,
                                 Span<T> factors) const {
    const Line row = rows[i];
    for (Index e = pattern.begin(row.number); e < pattern.end(row.number); ++e) {
      const Index j = place_of[pattern.columns[e]];
      if (is_hermitian && j > i) continue;
      const Front& front = fronts[front_of[smaller(i, j)]];
      const auto position_of = [&](Index place) {
        if (place < front.first_pivot + front.pivots) return place - front.first_pivot;
        return front.pivots - front.border_start +
               lower_bound(borders, front.border_start, front.border_start + front.border(),
                           static_cast<Vertex>(place));
      };
      const Index down = position_of(i);
      const Index across = position_of(j);
      factors[down >= first_lower_row(front, across) ? front.lower + down + across * front.size
                                                     : front.upper + across + down * front.size] =
          scaled(scaled(values[e], row.exponent), columns[j].exponent);
    }
  }
};

template <class T, Work Kind>
struct RunTask {
  using IsScalarCode = void;
  static constexpr int resident_blocks = Kind == Work::product ? 2 : 0;
  Factoring factoring;
  Vertex column;
  Granularity granularity;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all,
                                 const FactorMemory<T>& memory) const {
    const Task task = all.tasks[team.index()];
    const FrontSteps<T> steps(team, factoring, all, task.front, memory);
    if constexpr (Kind == Work::assemble) {
      steps.assemble(
          {task.column, smaller(task.column + granularity.assembled_columns, steps.front().size)});
    } else if constexpr (Kind == Work::diagonal_block) {
      steps.factor_diagonal_block(column, team.scratch<T>(DiagonalBlock<T>::scratch_entries));
    } else if constexpr (Kind == Work::panel_rows) {
      steps.finish_panel_rows(column, task.row, team.scratch<T>(PanelRows<T>::scratch_entries));
    } else {
      subtract_product(team, steps.product(column, task, granularity.tile));
    }
  }
};

template <class T>
void run_stage(Context& ctx, const Structure& structure, const Stage& stage, Factoring factoring,
               const FactorArrays<T>& memory) {
  const auto launch = [&]<Work Kind>(const char* label, Scratch scratch, Index width) {
    for_each_team(ctx, structure.teams(stage, scratch, label).width(width), structure.view(stage),
                  memory, RunTask<T, Kind>{factoring, stage.column, structure.granularity});
  };
  if (stage.work == Work::assemble) {
    launch.template operator()<Work::assemble>("direct: assemble", {}, threads_per_block);
  } else if (stage.work == Work::diagonal_block) {
    launch.template operator()<Work::diagonal_block>(
        "direct: pivots", scratch<T>(DiagonalBlock<T>::scratch_entries),
        stage.tasks.size() > 1000 ? 2 * panel_width : threads_per_block);
  } else if (stage.work == Work::panel_rows) {
    launch.template operator()<Work::panel_rows>(
        "direct: panels", scratch<T>(PanelRows<T>::scratch_entries), 2 * rows_of_panel_task);
  } else if (computes_on_host(ctx)) {
    run_stage_on_host(ctx, structure, stage, factoring, memory);
  } else {
    launch.template operator()<Work::product>("direct: products",
                                              scratch<double>(TensorTile<T>::scratch_entries),
                                              TensorTile<T>::members);
  }
}

}  // namespace

template <class T>
Factors<T> factor(Context& ctx, std::shared_ptr<const Structure> structure, Factoring factoring,
                  const Pattern& pattern, const Array<T>& values) {
  const Structure& s = *structure;
  Factors<T> factors{std::move(structure), Array<T>(s.factor_entries), Array<Pivot<T>>(s.size())};
  Array<T> workspace(s.workspace_entries);
  for_each(ctx, {s.size(), "direct: place"}, pattern.view(), read(values), read(s.rows),
           read(s.columns), read(s.place_of), read(s.front_of), read(s.fronts), read(s.borders),
           update(factors.entries), PlaceRow<T>{s.is_hermitian});
  for (const Stage& stage : s.factor_stages) {
    const bool is_first = &stage == s.factor_stages.data();
    run_stage(ctx, s, stage, factoring,
              bundle<FactorMemory<T>>(update(factors.entries),
                                      is_first ? write(workspace) : update(workspace),
                                      update(factors.pivots)));
  }
  return factors;
}

#define INSTANTIATE(T)                                                              \
  template Factors<T> factor(Context&, std::shared_ptr<const Structure>, Factoring, \
                             const Pattern&, const Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
