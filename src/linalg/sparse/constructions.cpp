#include "linalg/sparse/constructions.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/triplet_plan.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {
namespace {

struct CountEntry {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, Span<const Index> columns, Span<Index> lengths) const {
    lengths[row] = row < columns.size() && columns[row] >= 0 ? 1 : 0;
  }
};

template <class Packed>
struct PlaceEntry {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, Span<const Index> columns, Span<const Index> offsets,
                                 Span<Packed> packed) const {
    if (columns[row] >= 0) packed[offsets[row]] = static_cast<Packed>(columns[row]);
  }
};

struct GlobalIndex {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE void operator()(Index i, Span<Index> indices) const { indices[i] = first + i; }
};

struct ExpandRow {
  int height;
  int width;

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const PatternView& blocks,
                                 Span<Index> offsets, Span<Column> columns) const {
    const Index block = row / height;
    const Index length = block < blocks.rows() ? blocks.length(block) : 0;
    const Index first = blocks.begin(block);
    const Index start = (first * height + row % height * length) * width;
    if (lanes.is_first()) offsets[row] = start;
    lanes.for_each(0, length, [&](Index entry) {
      for (int k = 0; k < width; ++k)
        columns[start + entry * width + k] = blocks.columns[first + entry] * width + k;
    });
  }
};

}  // namespace

Array<Index> consecutive_indices(Context& ctx, Interval interval) {
  Array<Index> indices(interval.size());
  for_each(ctx, {indices.size(), "consecutive indices"}, write(indices),
           GlobalIndex{interval.begin});
  return indices;
}

std::shared_ptr<const Pattern> one_in_each_row(Context& ctx, const Layout& rows, const Layout& cols,
                                               const Array<Index>& columns) {
  Array<Index> offsets(columns.size() + 1);
  for_each(ctx, {offsets.size(), "one in each row: count"}, read(columns), write(offsets),
           CountEntry{});
  const Index count = lengths_to_offsets(ctx, offsets);
  const auto place = [&]<class Packed>(Array<Packed> packed) {
    for_each(ctx, {columns.size(), "one in each row: place"}, read(columns), read(offsets),
             write(packed), PlaceEntry<Packed>{});
    return packed;
  };
  if (!is_distributed(rows)) {
    require_routable(cols.local_size());
    Array<Column> packed = place(Array<Column>(count));
    return std::make_shared<Pattern>(
        Pattern{columns.size(), cols.local_size(), std::move(offsets), std::move(packed)});
  }
  const Array<Index> packed = place(Array<Index>(count));
  std::shared_ptr<const TripletPlan> unneeded;
  return distribute_csr(ctx, rows, cols, offsets, packed, unneeded);
}

std::shared_ptr<const Pattern> identity_pattern(Context& ctx, const Layout& rows,
                                                const Layout& cols) {
  return one_in_each_row(
      ctx, rows, cols, consecutive_indices(ctx, {rows.first(), rows.first() + rows.local_size()}));
}

Layout expand_layout(const Layout& layout, int factor) {
  if (factor == 1) return layout;
  return Layout::from_local_size(layout.communicator(), layout.local_size() * factor);
}

std::shared_ptr<Pattern> expand_entries(Context& ctx, const Pattern& pattern, int height,
                                        int width) {
  const Index rows = pattern.rows * height;
  require_routable(pattern.cols * width);
  auto expanded =
      std::make_shared<Pattern>(Pattern{rows, pattern.cols * width, Array<Index>(rows + 1),
                                        Array<Column>(pattern.nnz() * height * width)});
  const auto all = RowLanes::with_entries(ctx, rows + 1, pattern.nnz() * height);
  for_each(ctx, all.range("expand to blocks"), pattern.view(), write(expanded->offsets),
           write(expanded->columns), all.share(ExpandRow{height, width}));
  return expanded;
}

std::shared_ptr<const Pattern> expand_to_blocks(Context& ctx,
                                                const std::shared_ptr<const Pattern>& pattern,
                                                int height, int width) {
  if (height == 1 && width == 1) return pattern;
  const std::shared_ptr<Pattern> expanded = expand_entries(ctx, *pattern, height, width);
  if (!pattern->distribution) return expanded;
  Distribution distribution{expand_layout(row_layout(*pattern), height),
                            expand_layout(column_layout(*pattern), width)};
  std::vector<Index> ghosts;
  for (const Index ghost : pattern->distribution->ghosts) {
    for (int k = 0; k < width; ++k) ghosts.push_back(ghost * width + k);
  }
  distribution.set_ghosts(std::move(ghosts));
  distribute_numbered(ctx, std::move(distribution), *expanded);
  return expanded;
}

template <class T>
SparseMatrix<T> matrix_of_ones(Context& ctx, const std::shared_ptr<const Pattern>& pattern) {
  return make_matrix(pattern, ones<T>(ctx, Layout(pattern->nnz())));
}

template <class T>
SparseMatrix<T> difference(Context& ctx, const SparseMap<T>& a, const SparseMap<T>& b) {
  Array<Index> rows = global_rows(ctx, *a.pattern());
  Array<Index> columns = global_columns(ctx, *a.pattern());
  Array<T> values = a.values().clone(ctx);
  Vector<T> negated = b.values().clone(ctx);
  scale(ctx, -1, negated);
  rows.append(ctx, global_rows(ctx, *b.pattern()));
  columns.append(ctx, global_columns(ctx, *b.pattern()));
  values.append(ctx, negated);
  return SparseMatrix<T>::from_triplets(ctx, a.row_layout(), a.column_layout(), rows, columns,
                                        values);
}

#define INSTANTIATE(T)                                                                         \
  template SparseMatrix<T> matrix_of_ones<T>(Context&, const std::shared_ptr<const Pattern>&); \
  template SparseMatrix<T> difference(Context&, const SparseMap<T>&, const SparseMap<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
