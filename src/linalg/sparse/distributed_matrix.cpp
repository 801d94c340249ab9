#include "linalg/sparse/distributed_matrix.hpp"

#include "linalg/number_types.hpp"
#include "linalg/sparse/symmetry.hpp"

namespace ferrule::detail {
namespace {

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
  split_ = pattern.ghost_split.find();
  if (!split_) split_ = std::make_shared<GhostSplit>(ctx, pattern);
  own_ = std::make_unique<LocalMatrix<T>>(split_->own);
  unwanted_product_ = Vector<T>(this->row_layout());
  ghost_rows_.clear();
  for (const GhostSplit::Side& side : split_->sides) {
    if (side.pattern)
      ghost_rows_.push_back({&side, std::make_unique<LocalMatrix<T>>(side.pattern)});
  }
  load_storage(ctx);
  ctx.synchronize();
  pattern.ghost_split.keep(split_);
}

template <Number T>
void DistributedMatrix<T>::load_storage(Context& ctx) {
  load_own_block(ctx, *this, *own_);
  if (!keeps_own_values_) own_->keep_only_products(ctx);
  for (const GhostRows& rows : ghost_rows_) {
    load_ghost_rows(ctx, *this, *rows.side, *rows.matrix);
    rows.matrix->keep_only_products(ctx);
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
    load_own_block(ctx, *this, *excerpt);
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
    load_own_block(ctx, *this, *own_);
    ctx.synchronize();
    keeps_own_values_ = true;
  }
  return *own_;
}

template <Number T>
void DistributedMatrix<T>::redo_ghost_rows(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  const GhostedVector<T> input =
      with_ghosts(x, exchange_.finish(ctx), this->pattern()->distribution->below);
  for (const GhostRows& part : ghost_rows_) {
    part.matrix->with_rows(ctx, input, [&](const auto& rows) {
      for_each(ctx, part.matrix->product_range("product: ghost rows", 0), rows, input,
               read(part.side->ghost_rows), update(y), after_product(rows, StoreInRow<T>{}));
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
  for (const GhostSplit::Side& side : split_->sides) {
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
  own_->multiply_and_update(
      ctx, part_of(own_->product_range("product and update", 3), split_->interior()), x, update,
      update.output(y));
  multiply_sides(ctx, x, unwanted_product_);
  for (const GhostSplit::Side& side : split_->sides) {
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
  own_->multiply_and_weigh(ctx, part_of(fused, split_->interior(), 0, false), x, write(product), w,
                           target);
  multiply_sides(ctx, x, product);
  const Range terms = dot_range(product);
  dot_to_target(ctx, part_of(terms, split_->sides[0].span, 1, false), product, w, target);
  return dot_to_target(ctx, part_of(terms, split_->sides[1].span, 2), product, w, target);
}

#define INSTANTIATE(T) template class DistributedMatrix<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
