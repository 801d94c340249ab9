#include "precond/multigrid/near_null_space.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/constructions.hpp"
#include "linalg/sum_of_squares.hpp"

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

// The rows of the near null space that belong to one aggregate.
template <class T>
struct Patch {
  NodeShape shape;
  Index first;
  Index end;
  Span<const SortPosition> order;  // of the members' blocks, or empty
  Span<T> values;

  // Calls visit(the row's first entry).
  template <class Visit>
  FERRULE_INLINE void for_rows(const Visit& visit) const {
    for (Index member = first; member < end; ++member) {
      const Index top = (order.empty() ? member : order[member]) * shape.block_size;
      for (Index row = top; row < top + shape.block_size; ++row) visit(row * shape.vectors);
    }
  }

  FERRULE_INLINE Real<T> norm(int k) const {
    SumOfSquares<Real<T>> squares{};
    for_rows([&](Index at) { squares = squares + SumOfSquares<Real<T>>::of(values[at + k]); });
    return squares.root();
  }

  // Takes the part along column `unit` out of column k, and returns it.
  FERRULE_INLINE T project(int unit, int k) const {
    T part{0};
    for_rows([&](Index at) { part += conj(values[at + unit]) * values[at + k]; });
    for_rows([&](Index at) { values[at + k] -= part * values[at + unit]; });
    return part;
  }
};

// Modified Gram-Schmidt. The triangular factor is the aggregate's block of the coarse vectors.
template <class T>
struct FactorPatch {
  using IsScalarCode = void;
  NodeShape shape;

  FERRULE_INLINE void operator()(Index aggregate, Span<const Index> members,
                                 Span<const SortPosition> order, Span<T> values,
                                 Span<T> coarse) const {
    const Patch<T> patch{shape, members[aggregate], members[aggregate + 1], order, values};
    const int count = shape.vectors;
    for (int k = 0; k < count; ++k) {
      const Real<T> before = patch.norm(k);
      for (int unit = 0; unit < count; ++unit) {
        coarse[(aggregate * count + unit) * count + k] = unit < k ? patch.project(unit, k) : T{0};
      }
      const Real<T> after = k == 0 ? before : patch.norm(k);
      const bool is_new = after > 256 * Limits<Real<T>>::epsilon * before;
      if (is_new) coarse[(aggregate * count + k) * count + k] = after;
      if (k + 1 == count) return;
      patch.for_rows([&](Index at) { values[at + k] = is_new ? values[at + k] / after : T{0}; });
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
  for_each(ctx, {membership.cols, "multigrid: orthonormalise"}, read(members->pattern->offsets),
           read(members->order), update(patches), write(coarse.entries), FactorPatch<T>{shape});
  GhostFetcher<T> fetch(*pattern, shape.vectors);
  for_each(ctx, {pattern->rows, "multigrid: tentative rows"}, pattern->view(),
           fetch(ctx, coarse.entries), update(values), DivideByFactor<T>{shape.vectors});
}

#define INSTANTIATE(T)              \
  template struct NearNullSpace<T>; \
  template struct TentativeProlongator<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
