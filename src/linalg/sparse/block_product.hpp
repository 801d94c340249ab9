#pragma once

#include "linalg/sparse/matrix_product.hpp"

namespace ferrule::detail {

// One rank's part of a product of matrices with several unknowns at a node. It finds the pattern on
// the graph of the nodes, and looks up a place once for each block. The right factor has a row for
// each of the left one's columns, ghosts included.
class BlockProduct {
 public:
  BlockProduct(Context& ctx, const Pattern& left, const Pattern& right, BlockShape shape);

  std::shared_ptr<Pattern> make_pattern(Context& ctx);

  template <class T>
  Vector<T> multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                     const Pattern& product) const;

 private:
  BlockShape shape_;
  Index below_;
  // For each row of the right factor, the first that is here of its node.
  Array<Column> leaders_;
  // Until the pattern is made. Leaders stand for the inner nodes.
  Pattern left_nodes_;
  Pattern right_nodes_;
};

}  // namespace ferrule::detail
