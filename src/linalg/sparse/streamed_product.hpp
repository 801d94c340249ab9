#pragma once

// A GPU's product for rows of very uneven length, where a thread for each row would leave most
// lanes idle. A team multiplies a window of the CSR entries, whatever their rows, and then sums
// each segment that begins there.

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

class StreamedProduct {
 public:
  StreamedProduct(Context& ctx, const Pattern& pattern);

  template <class T>
  void multiply(Context& ctx, const Pattern& pattern, const Array<T>& values, const Array<T>& x,
                Array<T>& y) const;

 private:
  // The entries are cut into cells of a segment's size. These are the first rows that begin in each
  // cell or later.
  Array<Column> first_rows_;
  Array<Index> long_rows_;  // of several segments
};

}  // namespace ferrule::detail
