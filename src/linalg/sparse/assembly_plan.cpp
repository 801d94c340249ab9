#include "linalg/sparse/assembly_plan.hpp"

#include <ferrule/parallel/copy_if.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <string>

#include "linalg/sparse/distribution.hpp"
#include "linalg/sparse/indices.hpp"
#include "parallel/route.hpp"

namespace ferrule::detail {
namespace {

FERRULE_INLINE bool is_skipped(Index row, Index column) { return row == -1 || column == -1; }

struct Census {
  Index first_fault = no_index;
  Index skipped = 0;

  FERRULE_INLINE friend Census operator+(Census a, Census b) {
    return {smaller(a.first_fault, b.first_fault), a.skipped + b.skipped};
  }
};

struct CountSkipped {
  using IsScalarCode = void;
  Index rows;
  Index cols;

  FERRULE_INLINE Census operator()(Index k, const Indices& row, const Indices& column) const {
    const bool is_valid = row[k] >= -1 && row[k] < rows && column[k] >= -1 && column[k] < cols;
    return {is_valid ? no_index : k, is_skipped(row[k], column[k]) ? 1 : 0};
  }
};

struct IsListed {
  FERRULE_INLINE bool operator()(Index k, Span<const SortPosition> /*positions*/,
                                 const Indices& row, const Indices& column) const {
    return !is_skipped(row[k], column[k]);
  }
};

struct GatherIndex {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index k, Span<const SortPosition> listed, const Indices& given,
                                 Span<Index> to) const {
    to[k] = given[listed[k]];
  }
};

template <class Position>
struct Relocate {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index k, Span<const SortPosition> listed,
                                 Span<const Position> from, Span<Position> to) const {
    to[k] = static_cast<Position>(listed[from[k]]);
  }
};

// From positions among the listed contributions to positions among all.
template <class Position>
Array<Position> relocated(Context& ctx, const Array<SortPosition>& listed,
                          const Array<Position>& positions) {
  Array<Position> result(positions.size());
  for_each(ctx, {result.size(), "assembly: relocate"}, read(listed), read(positions), write(result),
           Relocate<Position>{});
  return result;
}

}  // namespace

std::shared_ptr<const TripletPlan> plan_assembly(Context& ctx, const Layout& rows,
                                                 const Layout& cols, IndexArray row_indices,
                                                 IndexArray column_indices) {
  const Index count = row_indices.size();
  require_size("a matrix's column indices", count, column_indices.size());
  const Census census =
      sum(ctx, {count, "assembly: skipped"}, Indices::argument(row_indices),
          Indices::argument(column_indices), CountSkipped{rows.global_size(), cols.global_size()});
  if (census.first_fault != no_index)
    throw UsageError("triplet " + std::to_string(census.first_fault) + " is outside the matrix");
  if (census.skipped == 0) return distribute_triplets(ctx, rows, cols, row_indices, column_indices);

  if (is_distributed(rows)) require_routable(count);
  Array<SortPosition> listed(count - census.skipped);
  copy_if(ctx, make_positions(ctx, count), listed, Indices::argument(row_indices),
          Indices::argument(column_indices), IsListed{});
  const auto of_listed = [&](IndexArray given) {
    Array<Index> indices(listed.size());
    for_each(ctx, {listed.size(), "assembly: listed"}, read(listed), Indices::argument(given),
             write(indices), GatherIndex{});
    return indices;
  };
  auto plan =
      distribute_triplets(ctx, rows, cols, of_listed(row_indices), of_listed(column_indices));
  plan->contributions = count;
  if (const std::shared_ptr<const Route> route = plan->route) {
    plan->route = std::make_shared<Route>(
        Route{route->communicator, route->signature, route->receivers, route->senders,
              relocated(ctx, listed, route->sent), route->received,
              relocated(ctx, listed, route->kept), route->arrangement.clone(ctx)});
  } else {
    plan->order = plan->order.empty() ? std::move(listed) : relocated(ctx, listed, plan->order);
  }
  return plan;
}

}  // namespace ferrule::detail
