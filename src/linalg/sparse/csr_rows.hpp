#pragma once

// The product of a matrix's CSR form with a vector, by lanes.

#include "linalg/product_update.hpp"
#include "linalg/sparse/pattern.hpp"
#include "linalg/sparse/row_order.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {

// Takes (row, lanes, pattern, values, inputs, y). With no values, it reads no pattern.
template <class T>
struct MultiplyRow {
  typename ProductUpdate<T>::Kernel then;

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const PatternView& pattern,
                                 Span<const T> values,
                                 const typename ProductUpdate<T>::Inputs& inputs, Span<T> y) const {
    const auto term = [&](Index entry) { return values[entry] * inputs.x[pattern.columns[entry]]; };
    const T product =
        values.empty()
            ? T{0}
            : sum_by_segments(
                  pattern.begin(row), pattern.end(row),
                  [&](Index begin, Index end) { return lanes.sum_in_order(begin, end, term); },
                  [](bool has_more) { return Lanes::in_any_row(has_more); });
    if (lanes.is_first()) then.of_any_kind(row, product, inputs, y);
  }
};

// Each term costs every lane of its row an addition, so only few rows get many.
inline RowLanes lanes_for_product(Context& ctx, Index rows, Index entries,
                                  Index busy_threads = RowLanes::whole_device) {
  const Index mean = mean_length(entries, rows);
  return {ctx, rows, smaller<Index>(mean / 5, 8), mean / 2, busy_threads};
}

}  // namespace ferrule::detail
