#include "linalg/number_types.hpp"
#include "precond/direct/front_steps.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct FactorFronts {
  static constexpr Index scratch_entries =
      std::max(DiagonalBlock<T>::scratch_entries, PanelRows<T>::scratch_entries);
  Factoring factoring;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all,
                                 const FactorMemory<T>& memory) const {
    const Span<T> scratch = team.scratch<T>(scratch_entries);
    const Task task = all.tasks[team.index()];
    for (Vertex f = task.row; f <= task.front; ++f)
      factor(team, FrontSteps<T>(team, factoring, all, f, memory), scratch);
  }

  FERRULE_INLINE void factor(Team team, const FrontSteps<T>& steps, Span<T> scratch) const {
    const Front& front = steps.front();
    const auto update = [&](Vertex column, const Task& task) {
      if (task.row < front.size)
        team.once([&] { subtract_product_on_host(steps.product(column, task, front.size)); });
    };
    steps.assemble(front.size);
    for (Vertex column = 0; column < front.pivots; column += panel_width) {
      steps.factor_diagonal_block(column, scratch);
      const auto next = static_cast<Vertex>(front.panel(column).end);
      for (Vertex row = next; row < front.size; row += rows_of_panel_task)
        steps.finish_panel_rows(column, row, scratch);
      if (next == front.pivots) break;
      update(next, {0, next, next});
      if (factoring == Factoring::general)
        update(next, {0, static_cast<Vertex>(front.panel(next).end), next, 1});
    }
    update(0, {0, front.pivots, front.pivots});
  }
};

template <class T>
struct UpdateTile {
  using IsScalarCode = void;
  Factoring factoring;
  Vertex column;
  Vertex tile;

  FERRULE_INLINE void operator()(Team team, const FrontsView& all,
                                 const FactorMemory<T>& memory) const {
    const Task task = all.tasks[team.index()];
    const FrontSteps<T> steps(team, factoring, all, task.front, memory);
    team.once([&] { subtract_product_on_host(steps.product(column, task, tile)); });
  }
};

}  // namespace

template <class T>
void run_stage_on_host(Context& ctx, const Structure& structure, const Stage& stage,
                       Factoring factoring, const FactorArrays<T>& memory) {
  if (stage.work == Work::product) {
    for_each_team(ctx, structure.teams(stage, {}, "direct: products"), structure.view(stage),
                  memory, UpdateTile<T>{factoring, stage.column, structure.granularity.tile});
  } else {
    for_each_team(
        ctx, structure.teams(stage, scratch<T>(FactorFronts<T>::scratch_entries), "direct: fronts"),
        structure.view(stage), memory, FactorFronts<T>{factoring});
  }
}

#define INSTANTIATE(T)                                                                 \
  template void run_stage_on_host(Context&, const Structure&, const Stage&, Factoring, \
                                  const FactorArrays<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
