#include "precond/multigrid/coarse_nodes.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/sparse/pattern.hpp"
#include "runtime/collectives.hpp"

namespace ferrule::detail {
namespace {

// With fewer rows, a rank's messages would take longer than its products.
constexpr Index fewest_rows_on_host = 500;
constexpr Index fewest_rows_on_accelerator = 20'000;

struct MarkRoot {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, Span<const NodeState> states,
                                 Span<Index> marks) const {
    marks[node] = node < states.size() && states[node] == root ? 1 : 0;
  }
};

struct NumberRoot {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE void operator()(Index node, Span<const Index> roots_before,
                                 Span<Index> numbers) const {
    numbers[node] = roots_before[node] < roots_before[node + 1] ? first + roots_before[node] : -1;
  }
};

// Every `stride`th rank takes an even share.
Layout on_fewer_ranks(const Layout& layout, Index stride) {
  const Communicator& ranks = layout.communicator();
  const Index active = divide_up(ranks.size(), stride);
  const Index size = layout.global_size();
  const Index share = size / active + (ranks.rank() / stride < size % active ? 1 : 0);
  return Layout::from_local_size(ranks, ranks.rank() % stride == 0 ? share : 0);
}

Layout layout_of_coarser(Context& ctx, const Layout& found, LevelShape shape) {
  if (!is_distributed(found)) return found;
  const Index rows = found.global_size() * shape.rows_per_node;
  const Index ranks = found.communicator().size();
  if (rows <= shape.coarsest_rows) return on_fewer_ranks(found, ranks);
  const bool has_host = is_true_anywhere(group_of(found), ctx.device().kind() == DeviceKind::host);
  const Index fewest = has_host ? fewest_rows_on_host : fewest_rows_on_accelerator;
  Index stride = 1;
  while (stride < ranks && rows < fewest * divide_up(ranks, stride)) stride *= 2;
  return stride == 1 ? found : on_fewer_ranks(found, stride);
}

}  // namespace

CoarseNodes number_roots(Context& ctx, const Layout& nodes, const Array<NodeState>& states,
                         LevelShape shape) {
  Array<Index> roots_before(states.size() + 1);
  for_each(ctx, {roots_before.size(), "coarse nodes: count"}, read(states), write(roots_before),
           MarkRoot{});
  const Layout found =
      Layout::from_local_size(nodes.communicator(), lengths_to_offsets(ctx, roots_before));
  Array<Index> numbers(states.size());
  for_each(ctx, {numbers.size(), "coarse nodes: number"}, read(roots_before), write(numbers),
           NumberRoot{found.first()});
  return {std::move(numbers), found, layout_of_coarser(ctx, found, shape)};
}

Layout layout_of_finest(const Layout& rows, LevelShape shape) {
  if (!is_distributed(rows)) return rows;
  if (rows.global_size() <= shape.coarsest_rows)
    return on_fewer_ranks(rows, rows.communicator().size());
  if (shape.rows_per_node == 1) return rows;
  const Index nodes = divide_up(rows.first() + rows.local_size(), shape.rows_per_node) -
                      divide_up(rows.first(), shape.rows_per_node);
  return Layout::from_local_size(rows.communicator(), nodes * shape.rows_per_node);
}

}  // namespace ferrule::detail
