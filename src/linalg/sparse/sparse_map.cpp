#include "linalg/sparse/sparse_map.hpp"

#include "linalg/number_types.hpp"
#include "linalg/sparse/distributed_matrix.hpp"
#include "linalg/sparse/triplet_plan.hpp"
#include "linalg/sparse/wide_matrix.hpp"

namespace ferrule::detail {
namespace {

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
SparseMap<T>::SparseMap(std::shared_ptr<const Pattern> pattern, Vector<T> values)
    : LinearMap<T>(detail::row_layout(*pattern), detail::column_layout(*pattern)),
      pattern_(std::move(pattern)),
      values_(std::move(values)) {}

template <Number T>
void SparseMap<T>::prepare(Context& ctx) {
  products_.record(ctx);
  if (is_current_) return;
  const std::scoped_lock lock(mutex_);
  if (is_current_) return;
  const SetUpScope set_up(ctx);
  if (has_storage_) {
    load_storage(ctx);
  } else {
    make_storage(ctx);
  }
  has_storage_ = is_current_ = true;
}

template <Number T>
void SparseMap<T>::keep_only_products(Context& ctx) {
  prepare(ctx);
  values_ = {};
}

template <Number T>
void SparseMap<T>::shed_values(Context& ctx) {
  prepare(ctx);
  if (can_unload()) values_ = {};
}

template <Number T>
void SparseMap<T>::change_values(Context& ctx, const std::function<void(Vector<T>&)>& change) {
  // A graph must refresh whatever later products will read.
  if (is_recording(ctx) && !has_storage_) prepare(ctx);
  const std::uint64_t before = version();
  try {
    change(values_);
    if (has_storage_) load_storage(ctx);
    if (adjoint_) load_adjoint(ctx);
  } catch (...) {
    if (version() == before) throw;
    is_current_ = adjoint_is_current_ = false;
    products_.outdate();
    throw;
  }
  is_current_ = has_storage_;
}

template <Number T>
void SparseMap<T>::load_adjoint(Context& ctx) {
  adjoint_->change_values(
      ctx, [&](Vector<T>& values) { gather_values(ctx, *adjoint_plan_, values_, values, true); });
  adjoint_is_current_ = true;
}

template <Number T>
void SparseMap<T>::make_adjoint(Context& ctx) {
  adjoint_plan_ = pattern_->transposition.find();
  if (!adjoint_plan_) adjoint_plan_ = plan_distributed_transpose(ctx, *pattern_);
  Vector<T> values(adjoint_plan_->pattern->nnz());
  gather_values(ctx, *adjoint_plan_, values_, values, true);
  ctx.synchronize();
  barrier(group_of(this->row_layout()));  // so that all ranks have it, or none
  pattern_->transposition.keep(adjoint_plan_);
  adjoint_ = make_sparse_map<T>(adjoint_plan_->pattern, std::move(values));
  adjoint_is_current_ = true;
  // Graphs that change the values must now refresh the adjoint too.
  outdate_graphs(storage_of(values_));
}

template <Number T>
const std::shared_ptr<SparseMap<T>>& SparseMap<T>::adjoint(Context& ctx) {
  {
    const std::scoped_lock lock(mutex_);
    if (!adjoint_is_current_) {
      const SetUpScope set_up(ctx);
      if (!adjoint_) {
        make_adjoint(ctx);
      } else if (!adjoint_plan_->route) {
        load_adjoint(ctx);
      } else {
        // It takes entries from other ranks, whose own change may have succeeded.
        throw UsageError("apply_adjoint: the last change of the values failed; set them again");
      }
    }
  }
  products_.record(ctx);
  return adjoint_;
}

template <Number T>
void SparseMap<T>::apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  adjoint(ctx)->apply(ctx, x, y);
}

template <Number T>
std::optional<Operator<T>> SparseMap<T>::widened(Context& ctx, int width) {
  if (pattern_->distribution) return std::nullopt;
  if (!has_values()) {
    const SetUpScope set_up(ctx);
    Vector<T> values(pattern_->nnz());
    unload_storage(ctx, values);
    ctx.synchronize();
    values_ = std::move(values);
  }
  return wide_matrix(*this, width);
}

template <Number T>
std::optional<Vector<T>> SparseMap<T>::diagonal(Context& ctx) {
  if (pattern_->distribution) require_layout("diagonal", this->row_layout(), this->column_layout());
  Vector<T> entries(this->rows() <= this->cols() ? this->row_layout() : this->column_layout());
  for_each(ctx, {entries.size(), "diagonal"}, pattern_->view(), read(values_), write(entries),
           TakeDiagonal<T>{});
  return entries;
}

template <class T>
std::shared_ptr<SparseMap<T>> make_sparse_map(std::shared_ptr<const Pattern> pattern,
                                              Vector<T> values) {
  if (pattern->distribution)
    return std::make_shared<DistributedMatrix<T>>(std::move(pattern), std::move(values));
  return std::make_shared<LocalMatrix<T>>(std::move(pattern), std::move(values));
}

#define INSTANTIATE(T)         \
  template class SparseMap<T>; \
  template std::shared_ptr<SparseMap<T>> make_sparse_map(std::shared_ptr<const Pattern>, Vector<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
