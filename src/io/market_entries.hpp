#pragma once

#include <vector>

#include "io/format_reader.hpp"
#include "io/market_header.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {

// The entries of a Matrix Market file, or of a part of one, with those that its symmetry implies.
template <Number T>
class MarketEntries {
 public:
  // `append` drops what is not selected.
  MarketEntries(const MarketHeader& header, const Selection& selection)
      : header_(&header), selection_(selection), code_(header.cols) {}

  // The header is believed only as far as the file's size bears it out.
  void reserve_for(Index file_bytes, int ranks);
  // For that many lines.
  void reserve(Index lines);
  void clear();

  FERRULE_FORCE_INLINE void add(Index row, Index column, T value) {
    push(row, column, value);
    if (header_->symmetry == Symmetry::general || row == column) return;
    (row > column ? has_lower_ : has_upper_) = true;
    push(column, row,
         header_->symmetry == Symmetry::skew        ? -value
         : header_->symmetry == Symmetry::hermitian ? conj(value)
                                                    : value);
  }

  // For the array format, where only `append` can tell an entry's place.
  void add_unplaced(T value) { values_.push_back(value); }

  // Adds the next part of the file.
  void append(const MarketEntries& part);

  // Each rank has one run of the file, in the order of the ranks, with `lines_before` entry lines
  // ahead of it. It returns the entries of this rank's rows, in the file's order.
  MarketEntries send_to_owners(const Selection& selection, Index lines_before) &&;

  SelectedRows<T> finish(Context& host, const InputFile& file);

 private:
  FERRULE_FORCE_INLINE void push(Index row, Index column, T value) {
    keys_.push_back(code_.key(row, column));
    values_.push_back(value);
  }

  bool selects_all() const {
    return selection_.holds(0, 0) && selection_.holds(header_->rows - 1, header_->cols - 1);
  }
  void append_array(const std::vector<T>& values);
  void drop_unselected(std::size_t first, bool keeps_pairs);
  void require_each_pair_once(const InputFile& file) const;

  const MarketHeader* header_;
  Selection selection_;
  PlaceCode code_;
  std::vector<SortKey> keys_;
  std::vector<T> values_;
  Index next_row_ = header_->symmetry == Symmetry::skew ? 1 : 0;
  Index next_column_ = 0;
  bool has_lower_ = false;
  bool has_upper_ = false;
};

}  // namespace ferrule::detail
