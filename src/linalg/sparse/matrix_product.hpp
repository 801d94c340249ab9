#pragma once

// The product of two sparse matrices. Entry (i, j) is summed from the left in order of the inner
// index, and is stored even where it cancels. Over ranks it is collective, and has the same bits.

#include "linalg/several_sums.hpp"
#include "linalg/sparse/product_factors.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

class BlockProduct;
class ExtendedRows;

// The unknowns at a node: of the left factor's rows, of the inner index, and of the right factor's
// columns. The right factor must be made of full blocks, with ascending columns, and the left one
// must keep all its entries. The product then has full blocks and ascending columns too.
struct BlockShape {
  int rows = 1;
  int inner = 1;
  int cols = 1;

  bool has_blocks() const { return rows * inner * cols > 1; }
};

// It finds its pattern at the first multiplication, and then serves new values of the factors.
class MatrixProduct {
 public:
  // A product that is only ever a right factor needs no order among its columns, and no route.
  enum class Columns : std::uint8_t { ascending, any_order };

  // The slots that the tables of long rows take, with 4, 8, 16 and 32 lanes for a row.
  static constexpr int lane_choices = 4;
  using SharedSlots = Several<Index, lane_choices>;

  explicit MatrixProduct(Columns order = Columns::ascending, BlockShape blocks = {})
      : order_(order), blocks_(blocks) {}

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
  bool finds_columns() const;

  // In one process. Each sets `fresh` if it has to find the pattern.
  template <class T>
  Vector<T> sum_on_host(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                        std::shared_ptr<Pattern>& fresh);
  template <class T>
  Vector<T> sum_entries(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                        std::shared_ptr<Pattern>& fresh);

  Columns order_;
  BlockShape blocks_;
  std::shared_ptr<const BlockProduct> by_blocks_;
  std::shared_ptr<const Pattern> pattern_;
  std::shared_ptr<const ExtendedRows> extended_;  // over ranks
  SharedSlots shared_slots_{};
};

// How many multiplications the product would take, on all ranks.
Index count_terms(Context& ctx, const Pattern& left, const Pattern& right);

}  // namespace ferrule::detail
