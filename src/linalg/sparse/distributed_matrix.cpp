#include "linalg/sparse/distributed_matrix.hpp"

#include <algorithm>

#include "linalg/number_types.hpp"
#include "linalg/sparse/symmetry.hpp"

namespace ferrule::detail {
namespace {

// The entries of some rows within a window of columns.
struct Excerpt {
  PatternView pattern;
  Span<const Column> rows;  // empty for all
  Column first_column;
  Column end_column;

  FERRULE_INLINE Index entry_from(Index k, Column column) const {
    const Index row = rows.empty() ? k : rows[k];
    return lower_bound(pattern.columns, pattern.begin(row), pattern.end(row), column);
  }
  FERRULE_INLINE Index begin(Index k) const { return entry_from(k, first_column); }
};

auto excerpt_of(const Pattern& pattern, const Array<Column>& rows, Index first_column,
                Index end_column) {
  return bundle<Excerpt>(pattern.view(), read(rows), by_value(static_cast<Column>(first_column)),
                         by_value(static_cast<Column>(end_column)));
}

auto own_columns(const Pattern& pattern) { return excerpt_of(pattern, {}, 0, pattern.cols); }

auto whole_rows(const Pattern& pattern, const Array<Column>& rows) {
  const Distribution& distribution = *pattern.distribution;
  return excerpt_of(pattern, rows, -distribution.below, distribution.width() - distribution.below);
}

struct MeasureExcerpt {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const Excerpt& excerpt, Span<Index> lengths) const {
    lengths[k] = excerpt.entry_from(k, excerpt.end_column) - excerpt.begin(k);
  }
};

struct CopyExcerptColumns {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const Excerpt& excerpt, Span<const Index> offsets,
                                 Span<Column> columns) const {
    for (Index to = offsets[k], from = excerpt.begin(k); to < offsets[k + 1]; ++to, ++from) {
      columns[to] = excerpt.pattern.columns[from] - excerpt.first_column;
    }
  }
};

template <class T>
struct CopyExcerptValues {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const Excerpt& excerpt, Span<const Index> offsets,
                                 Span<const T> all, Span<T> values) const {
    for (Index to = offsets[k], from = excerpt.begin(k); to < offsets[k + 1]; ++to, ++from) {
      values[to] = all[from];
    }
  }
};

template <class T, class Argument>
std::unique_ptr<LocalMatrix<T>> make_excerpt(Context& ctx, const Argument& excerpt, Index rows,
                                             Index cols) {
  auto pattern = std::make_shared<Pattern>(Pattern{rows, cols, Array<Index>(rows + 1), {}});
  for_each(ctx, {rows, "distribute: lengths"}, excerpt, update(pattern->offsets), MeasureExcerpt{});
  pattern->columns = Array<Column>(lengths_to_offsets(ctx, pattern->offsets));
  for_each(ctx, {rows, "distribute: copy columns"}, excerpt, read(pattern->offsets),
           write(pattern->columns), CopyExcerptColumns{});
  return std::make_unique<LocalMatrix<T>>(pattern, Vector<T>());
}

template <class T, class Argument>
void load_excerpt(Context& ctx, const Argument& excerpt, const Vector<T>& all,
                  SparseMap<T>& matrix) {
  matrix.change_values(ctx, [&](Vector<T>& values) {
    if (values.empty()) values = Vector<T>(matrix.pattern()->nnz());
    for_each(ctx, {matrix.rows(), "distribute: copy values"}, excerpt,
             read(matrix.pattern()->offsets), read(all), write(values), CopyExcerptValues<T>{});
  });
}

struct HasGhosts {
  using IsScalarCode = void;
  Index own;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<std::uint8_t> marks) const {
    marks[row] = pattern.length(row) > 0 && (pattern.columns[pattern.begin(row)] < 0 ||
                                             pattern.columns[pattern.end(row) - 1] >= own);
  }
};

std::vector<Column> rows_with_ghosts(Context& ctx, const Pattern& pattern) {
  Array<std::uint8_t> marks(pattern.rows);
  for_each(ctx, {pattern.rows, "distribute: ghost rows"}, pattern.view(), write(marks),
           HasGhosts{pattern.cols});
  const auto has_ghosts = read(marks).on_host();
  std::vector<Column> rows;
  for (Column row = 0; row < pattern.rows; ++row) {
    if (has_ghosts[row] != 0) rows.push_back(row);
  }
  return rows;
}

// The longest run of rows that are not in the ascending list.
Interval longest_gap(const std::vector<Column>& listed, Index rows) {
  Interval longest{0};
  for (std::size_t k = 0; k <= listed.size(); ++k) {
    const Interval gap{k > 0 ? listed[k - 1] + 1 : 0, k < listed.size() ? listed[k] : rows};
    if (gap.end - gap.begin > longest.end - longest.begin) longest = gap;
  }
  return longest;
}

template <class T>
struct StoreInRow {
  FERRULE_INLINE void operator()(Index k, T product, Span<const Column> rows, Span<T> y) const {
    y[rows[k]] = product;
  }
};

}  // namespace

template <Number T>
void DistributedMatrix<T>::make_storage(Context& ctx) {
  const Pattern& pattern = *this->pattern();
  own_ = make_excerpt<T>(ctx, own_columns(pattern), pattern.rows, pattern.cols);
  unwanted_product_ = Vector<T>(this->row_layout());
  const std::vector<Column> ghost_rows = rows_with_ghosts(ctx, pattern);
  const Interval interior = longest_gap(ghost_rows, pattern.rows);
  sides_[0].span = interior.begin;
  sides_[1].span = {interior.end, pattern.rows};
  for (Side& side : sides_) {
    side.ghost_rows =
        Array<Column>(std::vector<Column>(std::ranges::lower_bound(ghost_rows, side.span.begin),
                                          std::ranges::lower_bound(ghost_rows, side.span.end)));
    if (side.ghost_rows.empty()) continue;
    side.matrix = make_excerpt<T>(ctx, whole_rows(pattern, side.ghost_rows), side.ghost_rows.size(),
                                  pattern.distribution->width());
  }
  load_storage(ctx);
  ctx.synchronize();
}

template <Number T>
void DistributedMatrix<T>::load_storage(Context& ctx) {
  const Pattern& pattern = *this->pattern();
  const Vector<T>& values = this->values();
  load_excerpt(ctx, own_columns(pattern), values, *own_);
  if (!keeps_own_values_) own_->keep_only_products(ctx);
  for (Side& side : sides_) {
    if (!side.matrix) continue;
    load_excerpt(ctx, whole_rows(pattern, side.ghost_rows), values, *side.matrix);
    side.matrix->keep_only_products(ctx);
  }
}

template <Number T>
bool DistributedMatrix<T>::is_hermitian(Context& ctx) {
  if (this->row_layout().global_size() != this->column_layout().global_size()) return false;
  this->prepare(ctx);
  require_layout("is_hermitian", this->row_layout(), this->column_layout());
  ProcessGroup* group = group_of(this->row_layout());
  if (!is_true_anywhere(group, hermitian_version_ != this->version() + 1)) return true;
  const auto own_block_holds = [&] {
    const auto excerpt = make_sparse_map(own_->pattern(), Vector<T>());
    load_excerpt(ctx, own_columns(*this->pattern()), this->values(), *excerpt);
    return excerpt->is_hermitian(ctx);
  };
  const bool holds_here = ghost_entries_are_mirrored(ctx, *this->pattern(), this->values()) &&
                          (own_->is_known_hermitian() || own_block_holds());
  if (is_true_anywhere(group, !holds_here)) return false;
  hermitian_version_ = this->version() + 1;
  return true;
}

template <Number T>
SparseMap<T>& DistributedMatrix<T>::own_block(Context& ctx) {
  this->prepare(ctx);
  if (!keeps_own_values_) {
    load_excerpt(ctx, own_columns(*this->pattern()), this->values(), *own_);
    ctx.synchronize();
    keeps_own_values_ = true;
  }
  return *own_;
}

template <Number T>
void DistributedMatrix<T>::redo_ghost_rows(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  const GhostedVector<T> input =
      with_ghosts(x, exchange_.finish(ctx), this->pattern()->distribution->below);
  for (Side& side : sides_) {
    if (!side.matrix) continue;
    side.matrix->with_rows(ctx, input, [&](const auto& rows) {
      for_each(ctx, side.matrix->product_range("product: ghost rows", 0), rows, input,
               read(side.ghost_rows), update(y), after_product(rows, StoreInRow<T>{}));
    });
  }
}

template <Number T>
void DistributedMatrix<T>::apply(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  this->prepare(ctx);
  exchange_.start(ctx, x);
  own_->apply(ctx, x, y);
  redo_ghost_rows(ctx, x, y);
}

template <Number T>
void DistributedMatrix<T>::multiply_sides(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  for (const Side& side : sides_) {
    if (side.ghost_rows.size() == side.span.size()) continue;
    own_->multiply(ctx, part_of(own_->product_range("product", 0), side.span), x, update(y));
  }
  redo_ghost_rows(ctx, x, y);
}

// The interior's update is fused with its product. That of the sides waits for the ghosts.
template <Number T>
void DistributedMatrix<T>::apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y,
                                        const ProductUpdate<T>& update, Vector<T>& /*scratch*/) {
  this->prepare(ctx);
  exchange_.start(ctx, x);
  own_->multiply_and_update(ctx, part_of(own_->product_range("product and update", 3), interior()),
                            x, update, update.output(y));
  multiply_sides(ctx, x, unwanted_product_);
  for (const Side& side : sides_) {
    if (side.span.size() > 0)
      update_from_product(ctx, side.span, unwanted_product_, x, update, ferrule::update(y));
  }
}

// The interior's terms are fused with its product. Those of the sides wait for the ghosts.
template <Number T>
T DistributedMatrix<T>::apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y,
                                  const Vector<T>& w, const DotTarget<T>& target) {
  this->prepare(ctx);
  Vector<T>& product = y != nullptr ? *y : unwanted_product_;
  exchange_.start(ctx, x);
  const Range fused = own_->product_range("product and dot", 2, &this->row_layout());
  own_->multiply_and_weigh(ctx, part_of(fused, interior(), 0, false), x, write(product), w, target);
  multiply_sides(ctx, x, product);
  const Range terms = dot_range(product);
  dot_to_target(ctx, part_of(terms, sides_[0].span, 1, false), product, w, target);
  return dot_to_target(ctx, part_of(terms, sides_[1].span, 2), product, w, target);
}

#define INSTANTIATE(T) template class DistributedMatrix<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
