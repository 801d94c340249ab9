#include "linalg/sparse/local_matrix.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/combination.hpp"
#include "linalg/dot_target.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/symmetry.hpp"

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

// Null where the slices are faster.
std::shared_ptr<const StreamedLayout> choose_windows(Context& ctx, const Pattern& pattern,
                                                     const SlicedLayout& slices) {
  using enum StreamedLayout::Columns;
  if (auto found = pattern.streamed.find()) return found;
  if (slices.is_uneven) return std::make_shared<StreamedLayout>(ctx, pattern, as_given);
  if (ctx.device().kind() == DeviceKind::host || pattern.nnz() < 3'000'000) return nullptr;
  // A short x stays in the nearest cache however it is numbered. With short rows, moving the
  // vectors costs what it saves.
  if (pattern.rows == pattern.cols && pattern.rows >= 100'000 &&
      pattern.nnz() >= 12 * pattern.rows && slices.segments == 0) {
    if (std::optional<Renumbering> made = renumber_for_locality(ctx, pattern))
      return std::make_shared<StreamedLayout>(ctx, std::move(*made));
  }
  // Padding costs most once the matrix has left the cache.
  const bool is_ragged =
      pattern.nnz() >= 8'000'000 && 5 * slices.low_halves.size() > 6 * pattern.nnz();
  return is_ragged ? std::make_shared<StreamedLayout>(ctx, pattern, narrow) : nullptr;
}

}  // namespace

template <Number T>
void LocalMatrix<T>::make_storage(Context& ctx) {
  const Pattern& pattern = *this->pattern();
  std::shared_ptr<const BandedLayout> bands = pattern.banded.find();
  std::shared_ptr<const SlicedLayout> slices = pattern.sliced.find();
  std::shared_ptr<const StreamedLayout> windows;
  if (!bands && !slices) bands = BandedLayout::fit(ctx, pattern);
  if (bands) {
    banded_.emplace(bands);
  } else {
    if (!slices) slices = std::make_shared<SlicedLayout>(ctx, pattern);
    sliced_.emplace(slices);
    if (!is_part_) windows = choose_windows(ctx, pattern, *slices);
    if (windows) streamed_.emplace(windows);
  }
  load_storage(ctx);
  ctx.synchronize();
  const Index nnz = pattern.nnz();
  constexpr Index value_bytes = sizeof(T);
  if (banded_) {
    pattern.banded.keep(bands);
    const Index read_entries = banded_->is_exactly_hermitian() ? (nnz + this->rows()) / 2 : nnz;
    storage_bytes_ = read_entries * value_bytes;
  } else {
    pattern.sliced.keep(slices);
    if (windows) pattern.streamed.keep(windows);
    storage_bytes_ = nnz * (value_bytes + 2) + this->rows() * 2;
  }
}

template <Number T>
void LocalMatrix<T>::load_storage(Context& ctx) {
  if (banded_) {
    banded_->load(ctx, *this->pattern(), this->values());
  } else {
    sliced_->load(ctx, this->values());
    if (streamed_) streamed_->load(ctx, *this->pattern(), this->values());
  }
}

// The host's launches cost next to nothing. Segments need their input stored.
template <Number T>
SmallMap<T>* LocalMatrix<T>::as_small(Context& ctx) {
  constexpr Index most_entries = Index{3} << 20;
  constexpr Index most_sliced_rows = Index{1} << 15;
  if (ctx.device().kind() == DeviceKind::host || this->pattern()->nnz() > most_entries)
    return nullptr;
  this->prepare(ctx);
  const bool is_small = banded_ || (!sliced_->has_segments() && this->rows() <= most_sliced_rows);
  return is_small ? this : nullptr;
}

template <Number T>
Range LocalMatrix<T>::product_range(const char* label, Index more_flops_per_row,
                                    const Layout* layout, Place place) const {
  return Range(layout != nullptr ? *layout : this->row_layout(), label, place)
      .flops(2 * this->pattern()->nnz() + more_flops_per_row * this->rows())
      .bytes(storage_bytes_ + (this->rows() + this->cols()) * Index{sizeof(T)});
}

template <Number T>
void LocalMatrix<T>::multiply(Context& ctx, const Range& range, const Vector<T>& x,
                              const Access<T>& y) {
  with_rows(ctx, read(x), [&](const auto& rows) {
    for_each(ctx, range, rows, read(x), y, after_product(rows, StoreProduct<T>{}));
  });
}

template <Number T>
T LocalMatrix<T>::multiply_and_weigh(Context& ctx, const Range& range, const Vector<T>& x,
                                     const Access<T>& y, const Vector<T>& w,
                                     const DotTarget<T>& target) {
  return with_rows(ctx, read(x), [&](const auto& rows) {
    return sum_to_target(ctx, range, target, rows, read(x), read(w), y,
                         after_product(rows, StoreAndWeigh<T>{}));
  });
}

template <Number T>
void LocalMatrix<T>::multiply_and_update(Context& ctx, const Range& range, const Vector<T>& x,
                                         const ProductUpdate<T>& update, const Access<T>& y) {
  with_rows(ctx, read(x), [&](const auto& rows) {
    for_each(ctx, range, rows, read(x), update.inputs(x), y, after_product(rows, update.kernel()));
  });
}

template <Number T>
bool LocalMatrix<T>::streams(Context& ctx) {
  this->prepare(ctx);
  return streamed_ && ctx.device().kind() != DeviceKind::host;
}

template <Number T>
void LocalMatrix<T>::apply(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  if (streams(ctx)) {
    return streamed_->multiply(ctx, *this->pattern(), this->values(), x, y, {UpdateKind::store});
  }
  multiply(ctx, product_range("product", 0), x, write(y));
}

template <Number T>
T LocalMatrix<T>::apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
                            const DotTarget<T>& target) {
  if (streams(ctx) && y != nullptr) return LinearMap<T>::apply_dot(ctx, x, y, w, target);
  return multiply_and_weigh(ctx, product_range("product and dot", 2), x,
                            y != nullptr ? write(*y) : no_output<T>(), w, target);
}

template <Number T>
void LocalMatrix<T>::apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y,
                                  const ProductUpdate<T>& update, Vector<T>& /*scratch*/) {
  if (streams(ctx)) return streamed_->multiply(ctx, *this->pattern(), this->values(), x, y, update);
  multiply_and_update(ctx, product_range("product and update", 3), x, update, update.output(y));
}

template <Number T>
void LocalMatrix<T>::apply_dot_to(Context& ctx, const Combination<T>& v, Vector<T>& y,
                                  Scalar<T>& dot) {
  with_rows(ctx, read(v.y),
            [&]<class Rows, class... Members>(const Bundle<Rows, Members...>& rows) {
              sum_to_target<T>(ctx, product_range("product and dot", 4), {.value = &dot}, rows,
                               read(v.factor), read(v.x), read(v.y), write(y),
                               MultiplyCombination<Rows>{});
            });
}

template <Number T>
bool LocalMatrix<T>::is_hermitian(Context& ctx) {
  if (this->rows() != this->cols()) return false;
  if (is_known_hermitian() || hermitian_version_ == this->version() + 1) return true;
  if (!mirrors_itself(ctx, *this->pattern(), this->values())) return false;
  hermitian_version_ = this->version() + 1;
  return true;
}

#define INSTANTIATE(T) template class LocalMatrix<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
