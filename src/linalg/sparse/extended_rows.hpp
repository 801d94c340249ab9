#pragma once

#include "linalg/sparse/distribution.hpp"

namespace ferrule::detail {

// The rows of a distributed product's right factor that one rank needs: its own, between those that
// the left factor's ghosts name. Its functions are collective.
class ExtendedRows {
 public:
  ExtendedRows(Context& ctx, const Pattern& left, const Pattern& right);

  // Its first row is that of the left factor's first ghost.
  const Pattern& pattern() const { return pattern_; }
  // The product's, with every ghost that it may have, and no route. It numbers the columns here.
  const Distribution& distribution() const { return distribution_; }

  template <class T>
  Array<T> values(Context& ctx, const Array<T>& own) const;

 private:
  Pattern pattern_;
  Distribution distribution_;
  std::shared_ptr<const Route> route_;  // of the entries
  Index entries_below_ = 0;
};

// The number of entries in each row.
Array<Index> row_lengths(Context& ctx, const Pattern& pattern);

}  // namespace ferrule::detail
