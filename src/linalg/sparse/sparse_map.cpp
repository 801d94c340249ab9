#include "linalg/sparse/sparse_map.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/dot_target.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/symmetry.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct StoreProduct {
  FERRULE_INLINE void operator()(Index row, T product, Span<T> y) const { y[row] = product; }
};

template <class T>
struct StoreAndWeigh {
  FERRULE_INLINE T operator()(Index row, T product, Span<const T> w, Span<T> y) const {
    const T weight = load_shared(w[row]);
    if (!y.empty()) y[row] = product;
    return conj(weight) * product;
  }
};

template <class T>
struct TakeDiagonal {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<T> diagonal) const {
    diagonal[row] = pattern.value_at(values, row, row);
  }
};

}  // namespace

template <Number T>
void SparseMap<T>::prepare(Context& ctx) {
  if (prepared_) return;
  const std::scoped_lock lock(mutex_);
  if (prepared_) return;
  const SetUpScope set_up(ctx);
  if (pattern_->distribution) {
    distribution_.emplace(ctx, *pattern_);
  } else if (auto layout = BandedLayout::fit(ctx, *pattern_)) {
    banded_.emplace(std::move(*layout));
  } else {
    sliced_.emplace(SlicedLayout(ctx, *pattern_));
  }
  load_storage(ctx);
  // If an earlier kernel has failed, these did nothing, and must not count as done.
  ctx.synchronize();
  const Index nnz = pattern_->nnz();
  constexpr Index value_bytes = sizeof(T);
  if (banded_) {
    const Index read_entries = banded_->is_exactly_hermitian() ? (nnz + this->rows()) / 2 : nnz;
    storage_bytes_ = read_entries * value_bytes;
  } else {
    storage_bytes_ = nnz * (value_bytes + 2) + this->rows() * 2;
  }
  prepared_ = true;
}

template <Number T>
bool SparseMap<T>::is_small(Context& ctx) {
  prepare(ctx);
  constexpr Index most_entries = Index{3} << 20;
  constexpr Index most_sliced_rows = Index{1} << 15;
  return !distribution_ && pattern_->nnz() <= most_entries &&
         (banded_ || (!sliced_->has_segments() && this->rows() <= most_sliced_rows));
}

template <Number T>
Range SparseMap<T>::product_range(const char* label, Index more_flops_per_row, const Layout* layout,
                                  Place place) const {
  return Range(layout != nullptr ? *layout : this->row_layout(), label, place)
      .flops(2 * pattern_->nnz() + more_flops_per_row * this->rows())
      .bytes(storage_bytes_ + (this->rows() + this->cols()) * Index{sizeof(T)});
}

template <Number T>
void SparseMap<T>::load_storage(Context& ctx) {
  if (distribution_) {
    distribution_->load(ctx, *pattern_, values_);
  } else if (banded_) {
    banded_->load(ctx, *pattern_, values_);
  } else {
    sliced_->load(ctx, values_);
  }
}

template <Number T>
void SparseMap<T>::refresh(Context& ctx) {
  if (prepared_) load_storage(ctx);
  if (!adjoint_) return;
  adjoint_->change_values(
      ctx, [&](Vector<T>& values) { gather_values(ctx, *adjoint_plan_, values_, values, true); });
}

template <Number T>
void SparseMap<T>::multiply(Context& ctx, const Range& range, const Vector<T>& x,
                            const Access<T>& y) {
  with_rows(ctx, read(x), [&](const auto& rows) {
    for_each(ctx, range, rows, read(x), y, after_product(rows, StoreProduct<T>{}));
  });
}

template <Number T>
T SparseMap<T>::multiply_and_weigh(Context& ctx, const Range& range, const Vector<T>& x,
                                   const Access<T>& y, const Vector<T>& w,
                                   const DotTarget<T>& target) {
  return with_rows(ctx, read(x), [&](const auto& rows) {
    return sum_to_target(ctx, range, target, rows, read(x), read(w), y,
                         after_product(rows, StoreAndWeigh<T>{}));
  });
}

template <Number T>
void SparseMap<T>::apply(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  prepare(ctx);
  if (distribution_) return distribution_->apply(ctx, x, y);
  multiply(ctx, product_range("product", 0), x, write(y));
}

template <Number T>
T SparseMap<T>::apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
                          const DotTarget<T>& target) {
  prepare(ctx);
  if (distribution_) return distribution_->apply_dot(ctx, x, y, w, target);
  return multiply_and_weigh(ctx, product_range("product and dot", 2), x,
                            y != nullptr ? write(*y) : no_output<T>(), w, target);
}

template <Number T>
void SparseMap<T>::apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y,
                                const ProductUpdate<T>& update) {
  with_rows(ctx, read(x), [&](const auto& rows) {
    for_each(ctx, product_range("product and update", 3), rows, read(x), update.inputs(x),
             update.output(y), after_product(rows, update.kernel()));
  });
}

template <Number T>
void SparseMap<T>::apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  {
    const std::scoped_lock lock(mutex_);
    if (!adjoint_) {
      const SetUpScope set_up(ctx);
      adjoint_plan_ = plan_distributed_transpose(ctx, *pattern_);
      Vector<T> values(adjoint_plan_->pattern->nnz());
      gather_values(ctx, *adjoint_plan_, values_, values, true);
      ctx.synchronize();
      barrier(group_of(this->row_layout()));  // so that all ranks have it, or none
      adjoint_ = std::make_unique<SparseMap>(adjoint_plan_->pattern, std::move(values));
      // Graphs that change the values must now refresh the adjoint too.
      outdate_graphs(storage_of(values_));
    }
  }
  adjoint_->apply(ctx, x, y);
}

template <Number T>
std::optional<Vector<T>> SparseMap<T>::diagonal(Context& ctx) {
  if (pattern_->distribution) require_layout("diagonal", this->row_layout(), this->column_layout());
  Vector<T> entries(this->rows() <= this->cols() ? this->row_layout() : this->column_layout());
  for_each(ctx, {entries.size(), "diagonal"}, pattern_->view(), read(values_), write(entries),
           TakeDiagonal<T>{});
  return entries;
}

template <Number T>
bool SparseMap<T>::is_hermitian(Context& ctx) {
  if (this->row_layout().global_size() != this->column_layout().global_size()) return false;
  if (!pattern_->distribution)
    return is_known_hermitian() || mirrors_itself(ctx, *pattern_, values_);
  prepare(ctx);
  require_layout("is_hermitian", this->row_layout(), this->column_layout());
  const bool holds_here =
      ghost_entries_are_mirrored(ctx, *pattern_, values_) &&
      (distribution_->own_block_is_known_hermitian() || own_block(ctx).is_hermitian(ctx));
  return !is_true_anywhere(group_of(this->row_layout()), !holds_here);
}

#define INSTANTIATE(T) template class SparseMap<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
