#include "precond/multigrid/near_null_space.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/triplet_plan.hpp"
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

struct Shape {
  int block_size;
  int vectors;
};

struct MeasureRow {
  using IsScalarCode = void;
  Shape shape;

  FERRULE_INLINE void operator()(Index row, Span<const Column> aggregates,
                                 Span<Index> lengths) const {
    const Index node = row / shape.block_size;
    lengths[row] =
        node < aggregates.size() && aggregates[node] != Aggregates::none ? shape.vectors : 0;
  }
};

// A node outside every aggregate sorts last.
struct KeyOfNode {
  using IsScalarCode = void;
  Index count;

  FERRULE_INLINE void operator()(Index node, Span<const Column> aggregates,
                                 Span<SortKey> keys) const {
    keys[node] = aggregates[node] == Aggregates::none ? count : aggregates[node];
  }
};

// The rows of the prolongator that belong to one aggregate.
template <class T>
struct Patch {
  int block_size;
  Index first;
  Index end;
  Span<const SortPosition> nodes;
  Span<const Index> offsets;
  Span<T> values;

  // Calls visit(row, the row's first entry).
  template <class Visit>
  FERRULE_INLINE void for_rows(const Visit& visit) const {
    for (Index member = first; member < end; ++member) {
      const Index top = Index{nodes[member]} * block_size;
      for (Index row = top; row < top + block_size; ++row) visit(row, offsets[row]);
    }
  }

  FERRULE_INLINE Real<T> norm(int k) const {
    SumOfSquares<Real<T>> squares{};
    for_rows(
        [&](Index, Index at) { squares = squares + SumOfSquares<Real<T>>::of(values[at + k]); });
    return squares.root();
  }

  // Takes the part along column `unit` out of column k, and returns it.
  FERRULE_INLINE T project(int unit, int k) const {
    T part{0};
    for_rows([&](Index, Index at) { part += conj(values[at + unit]) * values[at + k]; });
    for_rows([&](Index, Index at) { values[at + k] -= part * values[at + unit]; });
    return part;
  }
};

// Modified Gram-Schmidt. The triangular factor is the aggregate's block of the coarse vectors.
template <class T>
struct Orthonormalise {
  using IsScalarCode = void;
  Shape shape;

  FERRULE_INLINE void operator()(Index aggregate, Span<const SortKey> keys,
                                 Span<const SortPosition> nodes, Span<const Index> offsets,
                                 Span<const T> fine, Span<Column> columns, Span<T> values,
                                 Span<T> coarse) const {
    const auto key = static_cast<SortKey>(aggregate);
    const Index first = lower_bound(keys, 0, keys.size(), key);
    Index end = first;
    while (end < keys.size() && keys[end] == key) ++end;
    const Patch<T> patch{shape.block_size, first, end, nodes, offsets, values};
    const int count = shape.vectors;
    for (int k = 0; k < count; ++k) {
      patch.for_rows([&](Index row, Index at) {
        columns[at + k] = static_cast<Column>(aggregate * count + k);
        values[at + k] = fine[row * count + k];
      });
      const Real<T> before = patch.norm(k);
      for (int unit = 0; unit < count; ++unit) {
        coarse[(aggregate * count + unit) * count + k] = unit < k ? patch.project(unit, k) : T{0};
      }
      const Real<T> after = k == 0 ? before : patch.norm(k);
      const bool is_new = after > 256 * Limits<Real<T>>::epsilon * before;
      if (is_new) coarse[(aggregate * count + k) * count + k] = after;
      patch.for_rows(
          [&](Index, Index at) { values[at + k] = is_new ? values[at + k] / after : T{0}; });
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
  const Shape shape{aggregates.block_size, fine.count};
  const Index nodes = aggregates.of_node.size();
  pattern.rows = nodes * shape.block_size;
  pattern.cols = aggregates.count * shape.vectors;
  pattern.offsets = Array<Index>(pattern.rows + 1);
  for_each(ctx, {pattern.rows + 1, "multigrid: tentative rows"}, read(aggregates.of_node),
           write(pattern.offsets), MeasureRow{shape});
  pattern.columns = Array<Column>(lengths_to_offsets(ctx, pattern.offsets));
  values = Array<T>(pattern.nnz());
  coarse = {fine.count, Array<T>(pattern.cols * fine.count)};

  Array<SortKey> keys(nodes);
  for_each(ctx, {nodes, "multigrid: members"}, read(aggregates.of_node), write(keys),
           KeyOfNode{aggregates.count});
  Array<SortPosition> members = make_positions(ctx, nodes);
  radix_sort(ctx, keys, members, 0, PlaceCode(aggregates.count).column_bits);
  for_each(ctx, {aggregates.count, "multigrid: orthonormalise"}, read(keys), read(members),
           read(pattern.offsets), read(fine.entries), write(pattern.columns), write(values),
           write(coarse.entries), Orthonormalise<T>{shape});
}

#define INSTANTIATE(T)              \
  template struct NearNullSpace<T>; \
  template struct TentativeProlongator<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
