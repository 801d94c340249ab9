#include "io/market_entries.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "runtime/huge_pages.hpp"

namespace ferrule::detail {

template <Number T>
void MarketEntries<T>::reserve_for(Index file_bytes) {
  const Index expected = std::clamp<Index>(header_->entries, 0, 2 * file_bytes);
  keys_.reserve(expected * (header_->symmetry == Symmetry::general ? 1 : 2));
  values_.reserve(keys_.capacity());
  prefer_huge_pages(keys_.data(), keys_.capacity() * sizeof(SortKey));
  prefer_huge_pages(values_.data(), values_.capacity() * sizeof(T));
}

template <Number T>
void MarketEntries<T>::clear() {
  keys_.clear();
  values_.clear();
  has_lower_ = has_upper_ = false;
}

template <Number T>
void MarketEntries<T>::append(const MarketEntries& part) {
  if (!header_->is_array) {
    keys_.insert(keys_.end(), part.keys_.begin(), part.keys_.end());
    values_.insert(values_.end(), part.values_.begin(), part.values_.end());
    has_lower_ |= part.has_lower_;
    has_upper_ |= part.has_upper_;
    return;
  }
  for (const T value : part.values_) {
    add(next_row_, next_column_, value);
    if (++next_row_ < header_->rows) continue;
    ++next_column_;
    next_row_ = header_->symmetry == Symmetry::general
                    ? 0
                    : next_column_ + (header_->symmetry == Symmetry::skew ? 1 : 0);
  }
}

template <Number T>
SparseMatrix<T> MarketEntries<T>::finish(Context& host, const InputFile& file) {
  if (has_lower_ && has_upper_) require_each_pair_once(file);
  if (header_->is_array && header_->symmetry == Symmetry::skew) {
    for (Index i = 0; i < header_->rows; ++i) push(i, i, T{0});
  }
  const auto plan =
      plan_from_keys(host, header_->rows, header_->cols, Array<SortKey>(std::move(keys_)));
  Vector<T> values(std::move(values_));
  if (plan->order.empty() && plan->starts.empty())
    return make_matrix(plan->pattern, std::move(values));
  return matrix_from_plan(host, *plan, values);
}

// Each entry off the diagonal is followed by its mirror image.
template <Number T>
void MarketEntries<T>::require_each_pair_once(const InputFile& file) const {
  std::vector<SortKey> stored;
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    if (code_.row(keys_[k]) != code_.column(keys_[k])) stored.push_back(keys_[k++]);
  }
  std::ranges::sort(stored);
  for (const SortKey key : stored) {
    const Index row = code_.row(key);
    const Index column = code_.column(key);
    if (!std::ranges::binary_search(stored, code_.key(column, row))) continue;
    file.fail(1,
              fmt::format("the file is ambiguous: its symmetry means that it stores one triangle, "
                          "but it has both ({0}, {1}) and ({1}, {0}); declare it general, or "
                          "keep one triangle",
                          row + 1, column + 1));
  }
}

#define INSTANTIATE(T) template class MarketEntries<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
