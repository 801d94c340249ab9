#pragma once

// The product of two sparse matrices. Entry (i, j) is summed from the left in order of the inner
// index, and is stored even where it cancels.

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

template <class T>
struct Factor {
  const Pattern& pattern;
  const Array<T>& values;
  // Only for the left factor: it leaves out the entries that are zero here. Null keeps all.
  const Array<std::uint8_t>* kept = nullptr;
};

// It finds its pattern at the first multiplication, and then serves new values of the factors.
class MatrixProduct {
 public:
  // A product that is only ever a right factor needs no order among its columns.
  enum class Columns : std::uint8_t { ascending, any_order };

  explicit MatrixProduct(Columns order = Columns::ascending) : order_(order) {}

  template <class T>
  Vector<T> multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right);

  const std::shared_ptr<const Pattern>& pattern() const { return pattern_; }

 private:
  Columns order_;
  std::shared_ptr<const Pattern> pattern_;
  Index shared_words_ = 0;  // for the tables of long rows
};

// How many multiplications the product would take.
Index count_terms(Context& ctx, const Pattern& left, const Pattern& right);

}  // namespace ferrule::detail
