#include "io/market_entries.hpp"

#include <algorithm>

#include "linalg/number_types.hpp"
#include "runtime/collectives.hpp"
#include "runtime/format_text.hpp"
#include "runtime/huge_pages.hpp"

namespace ferrule::detail {

template <Number T>
void MarketEntries<T>::reserve_for(Index file_bytes, int ranks) {
  Index expected = std::clamp<Index>(header_->entries, 0, 2 * file_bytes);
  // Twice the share leaves room for uneven rows, and what is never touched takes no memory.
  if (!selects_all()) expected = std::min(expected, 2 * expected / ranks);
  reserve(expected);
}

template <Number T>
void MarketEntries<T>::reserve(Index lines) {
  keys_.reserve(larger<Index>(lines, 0) * (header_->symmetry == Symmetry::general ? 1 : 2));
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
  const std::size_t first_new = keys_.size();
  if (header_->is_array) {
    append_array(part.values_);
  } else {
    keys_.insert(keys_.end(), part.keys_.begin(), part.keys_.end());
    values_.insert(values_.end(), part.values_.begin(), part.values_.end());
    has_lower_ |= part.has_lower_;
    has_upper_ |= part.has_upper_;
  }
  drop_unselected(first_new, header_->symmetry != Symmetry::general);
}

// An entry and its mirror image stay together until the pairs have been checked.
template <Number T>
void MarketEntries<T>::drop_unselected(std::size_t first, bool keeps_pairs) {
  if (selects_all()) return;
  std::size_t kept = first;
  for (std::size_t k = first; k < keys_.size(); ++k) {
    const Index row = code_.row(keys_[k]);
    const Index column = code_.column(keys_[k]);
    if (!selection_.holds(row, column) && !(keeps_pairs && selection_.holds(column, row))) continue;
    keys_[kept] = keys_[k];
    values_[kept++] = values_[k];
  }
  keys_.resize(kept);
  values_.resize(kept);
}

template <Number T>
void MarketEntries<T>::append_array(const std::vector<T>& values) {
  for (const T value : values) {
    add(next_row_, next_column_, value);
    if (++next_row_ < header_->rows) continue;
    ++next_column_;
    next_row_ = header_->symmetry == Symmetry::general
                    ? 0
                    : next_column_ + (header_->symmetry == Symmetry::skew ? 1 : 0);
  }
}

template <Number T>
MarketEntries<T> MarketEntries<T>::send_to_owners(const Selection& selection,
                                                  Index lines_before) && {
  struct Entry {
    SortKey key;
    T value;
  };
  const Layout& rows = *selection.owners;
  const bool has_pairs = header_->symmetry != Symmetry::general;
  ListsByRank<Entry> outgoing;
  Index last_row = -1;
  std::vector<Entry>* last_list = nullptr;
  const auto list_of = [&](Index row) {
    if (std::exchange(last_row, row) != row) last_list = &outgoing[rows.owner(row)];
    return last_list;
  };
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    if (header_->is_array) {
      const Index place = lines_before + static_cast<Index>(k);
      keys_[k] = code_.key(place % header_->rows, place / header_->rows);
    }
    const Entry entry{keys_[k], values_[k]};
    std::vector<Entry>* own = list_of(code_.row(entry.key));
    own->push_back(entry);
    if (!has_pairs) continue;
    if (std::vector<Entry>* other = list_of(code_.column(entry.key)); other != own)
      other->push_back(entry);
  }
  keys_ = std::vector<SortKey>();
  values_ = std::vector<T>();

  ProcessGroup& group = *group_of(rows);
  MarketEntries own(*header_, selection);
  own.has_lower_ = is_true_anywhere(&group, has_lower_);
  own.has_upper_ = is_true_anywhere(&group, has_upper_);
  ListsByRank<Entry> incoming = all_to_all(group, std::move(outgoing));
  Index count = 0;
  for (const auto& [sender, list] : incoming) count += std::ssize(list);
  own.reserve(has_pairs ? divide_up(count, 2) : count);
  for (auto& [sender, list] : incoming) {
    for (const Entry& entry : std::exchange(list, {})) {
      own.keys_.push_back(entry.key);
      own.values_.push_back(entry.value);
    }
  }
  return own;
}

template <Number T>
SelectedRows<T> MarketEntries<T>::finish(Context& host, const InputFile& file) {
  if (has_lower_ && has_upper_) require_each_pair_once(file);
  if (header_->is_array && header_->symmetry == Symmetry::skew) {
    for (Index i = selection_.rows.begin; i < selection_.rows.end; ++i) push(i, i, T{0});
  }
  drop_unselected(0, false);
  const auto [first, end] = selection_.rows;
  for (std::size_t k = 0; first > 0 && k < keys_.size(); ++k) keys_[k] -= code_.key(first, 0);
  const auto plan =
      plan_from_keys(host, end - first, header_->cols, Array<SortKey>(std::move(keys_)));
  return {host, plan->pattern, plan.get(), Vector<T>(std::move(values_))};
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
              format_text("the file is ambiguous: its symmetry means that it stores one triangle, "
                          "but it has both ({0}, {1}) and ({1}, {0}); declare it general, or "
                          "keep one triangle",
                          row + 1, column + 1));
  }
}

#define INSTANTIATE(T) template class MarketEntries<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
