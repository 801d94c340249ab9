#include "precond/multigrid/near_null_space.hpp"

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/constructions.hpp"
#include "linalg/sum_of_squares.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {
namespace {

// With no vector given, it is one for unknown `number` of each node.
template <class T>
struct PlaceVector {
  using IsScalarCode = void;
  int number;
  int count;

  FERRULE_INLINE void operator()(Index row, Span<const T> given, Span<T> entries) const {
    entries[row * count + number] = !given.empty()          ? given[row]
                                    : row % count == number ? T{1}
                                                            : T{0};
  }
};

struct NodeShape {
  int block_size;
  int vectors;
};

template <class T>
struct CopyMemberRow {
  using IsScalarCode = void;
  int vectors;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> fine,
                                 Span<T> values) const {
    for (Index k = 0; k < pattern.length(row); ++k)
      values[pattern.begin(row) + k] = fine[row * vectors + k];
  }
};

// The rows of the near null space that belong to one aggregate. Each lane changes only those that
// it reads.
template <class T>
struct Patch {
  Lanes lanes;
  NodeShape shape;
  Index first;
  Index end;
  Span<const SortPosition> order;  // of the members' blocks, or empty
  Span<T> values;

  FERRULE_INLINE T& at(Index row, int k) const {
    const auto size = static_cast<std::uint32_t>(shape.block_size);
    const auto member = static_cast<std::uint32_t>(row) / size;
    const Index shift = order.empty() ? 0 : (Index{order[member]} - member) * size;
    return values[(row + shift) * shape.vectors + k];
  }

  FERRULE_INLINE Real<T> norm(int k) const {
    return lanes
        .sum_in_order(first, end, [&](Index row) { return SumOfSquares<Real<T>>::of(at(row, k)); })
        .root();
  }

  // Takes the part along column `unit` out of column k, and returns it.
  FERRULE_INLINE T project(int unit, int k) const {
    const T part =
        lanes.sum_in_order(first, end, [&](Index row) { return conj(at(row, unit)) * at(row, k); });
    lanes.for_each(first, end, [&](Index row) { at(row, k) -= part * at(row, unit); });
    return part;
  }
};

// Modified Gram-Schmidt. The triangular factor is the aggregate's block of the coarse vectors.
template <class T>
struct FactorPatch {
  NodeShape shape;

  FERRULE_INLINE void operator()(Index aggregate, Lanes lanes, Span<const Index> members,
                                 Span<const SortPosition> order, Span<T> values,
                                 Span<T> coarse) const {
    const Patch<T> patch{lanes,
                         shape,
                         members[aggregate] * shape.block_size,
                         members[aggregate + 1] * shape.block_size,
                         order,
                         values};
    const int count = shape.vectors;
    const auto store = [&](int row, int column, T entry) {
      if (lanes.is_first()) coarse[(aggregate * count + row) * count + column] = entry;
    };
    for (int k = 0; k < count; ++k) {
      const Real<T> before = patch.norm(k);
      for (int unit = 0; unit < count; ++unit)
        store(unit, k, unit < k ? patch.project(unit, k) : T{0});
      const Real<T> after = k == 0 ? before : patch.norm(k);
      const bool is_new = after > 256 * Limits<Real<T>>::epsilon * before;
      if (is_new) store(k, k, after);
      if (k + 1 == count) return;
      lanes.for_each(patch.first, patch.end, [&](Index row) {
        patch.at(row, k) = is_new ? patch.at(row, k) / after : T{0};
      });
    }
  }
};

// Repeats those steps for one row, which may be on another rank than its aggregate.
template <class T>
struct DivideByFactor {
  using IsScalarCode = void;
  int vectors;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, const WithGhosts<T>& coarse,
                                 Span<T> values) const {
    const Index at = pattern.begin(row);
    for (Index k = 0; k < pattern.length(row); ++k) {
      T rest = values[at + k];
      for (Index unit = 0; unit < k; ++unit)
        rest -= coarse[Index{pattern.columns[at + unit]} * vectors + k] * values[at + unit];
      const Real<T> norm = real(coarse[Index{pattern.columns[at + k]} * vectors + k]);
      values[at + k] = norm > 0 ? rest / norm : T{0};
    }
  }
};

}  // namespace

template <Number T>
NearNullSpace<T> NearNullSpace<T>::from(Context& ctx, Index rows, int block_size,
                                        const std::vector<Vector<T>>* given) {
  const int count = given == nullptr ? block_size : static_cast<int>(given->size());
  NearNullSpace space{count, Array<T>(rows * count)};
  for (int k = 0; k < count; ++k) {
    for_each(ctx, {rows, "multigrid: near null space"},
             given == nullptr ? no_input<T>() : read((*given)[k]), update(space.entries),
             PlaceVector<T>{k, count});
  }
  return space;
}

template <Number T>
TentativeProlongator<T>::TentativeProlongator(Context& ctx, const Aggregates& aggregates,
                                              const NearNullSpace<T>& fine) {
  const NodeShape shape{aggregates.block_size, fine.count};
  const Pattern& membership = *aggregates.membership;
  pattern = expand_to_blocks(ctx, aggregates.membership, shape.block_size, shape.vectors);
  values = Array<T>(pattern->nnz());
  for_each(ctx, {pattern->rows, "multigrid: member rows"}, pattern->view(), read(fine.entries),
           write(values), CopyMemberRow<T>{shape.vectors});

  const auto members = plan_distributed_transpose(ctx, membership);
  const Index node_entries = Index{shape.block_size} * shape.vectors;
  Array<T> patches =
      members->route ? Array<T>(members->route->size() * node_entries) : values.clone(ctx);
  if (members->route) TypedExchange<T>(members->route, node_entries).run(ctx, values, patches);
  coarse = {fine.count, Array<T>(pattern->cols * fine.count)};
  const RowLanes patch_rows(ctx, membership.cols, 1, Lanes::most);
  for_each(ctx, patch_rows.range("multigrid: orthonormalise"), read(members->pattern->offsets),
           read(members->order), update(patches), write(coarse.entries),
           patch_rows.share(FactorPatch<T>{shape}));
  GhostFetcher<T> fetch(*pattern, shape.vectors);
  for_each(ctx, {pattern->rows, "multigrid: tentative rows"}, pattern->view(),
           fetch(ctx, coarse.entries), update(values), DivideByFactor<T>{shape.vectors});
}

#define INSTANTIATE(T)              \
  template struct NearNullSpace<T>; \
  template struct TentativeProlongator<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
