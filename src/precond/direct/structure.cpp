#include "precond/direct/structure.hpp"

#include "runtime/context_state.hpp"

namespace ferrule::detail {
namespace {

// A CPU's thread wants a subtree, which stays in its cache. A GPU wants wide levels.
Granularity granularity_for(const Context& ctx) {
  if (!computes_on_host(ctx)) return {128, 16, ctx.device().memory_bytes() / 128, 0};
  // `sim` is to check both ways of working.
  const int threads =
      ctx.device().kind() == DeviceKind::sim ? 2 : state_of(ctx).queue->host_threads();
  return {threads > 4 ? 192 : 384, 32, Index{threads} << 23, threads == 1 ? 1 : 0.125 / threads};
}

}  // namespace

bool computes_on_host(const Context& ctx) {
  return ctx.device().kind() == DeviceKind::host || ctx.device().kind() == DeviceKind::sim;
}

Structure::Structure(const Context& ctx, const Analysis& analysis, bool hermitian,
                     int more_exponent)
    : is_hermitian(hermitian),
      lift(more_exponent),
      granularity(granularity_for(ctx)),
      children(analysis.tree.children.items),
      borders(analysis.tree.borders.items),
      positions_in_parent(analysis.tree.positions_in_parent),
      place_of(inverse_of(analysis.tree.order)) {
  const FrontTree& tree = analysis.tree;
  Schedule schedule(tree, hermitian, granularity);
  factor_entries = schedule.factor_entries;
  workspace_entries = schedule.workspace_entries;
  factor_stages = std::move(schedule.factor_stages);
  solve_stages = std::move(schedule.solve_stages);
  tasks = Array<Task>(std::move(schedule.tasks));
  fronts = Array<Front>(std::move(schedule.fronts));

  std::vector<Line> row_lines;
  std::vector<Line> column_lines;
  for (const Vertex column : tree.order) {
    const Vertex row = analysis.balance.row_of_column[column];
    row_lines.push_back({row, analysis.balance.row_exponents[row] + lift});
    column_lines.push_back({column, analysis.balance.column_exponents[column] + lift});
  }
  rows = Array<Line>(std::move(row_lines));
  columns = Array<Line>(std::move(column_lines));
  front_of = Array<Vertex>(tree.front_of_each_place());
}

}  // namespace ferrule::detail
