#pragma once

// The product of two sparse matrices. Entry (i, j) is summed from the left in order of the inner
// index, and is stored even where it cancels. Over ranks it is collective, and has the same bits.

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

class ExtendedRows;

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
  // A product that is only ever a right factor needs no order among its columns, and no route.
  enum class Columns : std::uint8_t { ascending, any_order };

  explicit MatrixProduct(Columns order = Columns::ascending) : order_(order) {}

  template <class T>
  Vector<T> multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right);

  template <class T>
  SparseMatrix<T> multiply(Context& ctx, const SparseMap<T>& left, const SparseMap<T>& right) {
    Vector<T> values =
        multiply<T>(ctx, {*left.pattern(), left.values()}, {*right.pattern(), right.values()});
    return make_matrix(pattern_, std::move(values));
  }

  const std::shared_ptr<const Pattern>& pattern() const { return pattern_; }

 private:
  Columns order_;
  std::shared_ptr<const Pattern> pattern_;
  std::shared_ptr<const ExtendedRows> extended_;  // over ranks
  Index shared_words_ = 0;                        // for the tables of long rows
};

// How many multiplications the product would take, on all ranks.
Index count_terms(Context& ctx, const Pattern& left, const Pattern& right);

}  // namespace ferrule::detail
