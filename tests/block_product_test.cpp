// The product of matrices by blocks, whose oracle is the one by entries.

#include "linalg/sparse/matrix_product.hpp"
#include "numbers.hpp"

namespace {

using fr::detail::MatrixProduct;
using fr::detail::sparse_of;

// Each node has a few blocks, or none. Of their entries, it keeps about that share.
template <class T>
fr::SparseMatrix<T> random_blocks(fr::Context& ctx, int height, int width, double share) {
  constexpr Index nodes = 23;
  std::mt19937 random(height * 100 + width);
  const std::vector<T> values = support::random_numbers<T>(997, 1);
  support::Triplets<T> a{nodes * height, nodes * width};
  for (Index block = 0; block < nodes * nodes; ++block) {
    if (random() % 7 != 0 || block / nodes == 3) continue;
    for (int k = 0; k < height * width; ++k) {
      if (static_cast<double>(random() % 100) < 100 * share)
        a.add(block / nodes * height + k / width, block % nodes * width + k % width,
              values[random() % values.size()]);
    }
  }
  return a.matrix(ctx);
}

DEVICE_TEST(BlockProduct, HasTheBitsOfTheProductByEntries) {
  support::for_each_number([&]<class T>(T) {
    for (const fr::detail::BlockShape shape :
         {fr::detail::BlockShape{3, 3, 6}, {6, 3, 6}, {2, 2, 3}, {1, 4, 2}}) {
      const auto left = random_blocks<T>(ctx, shape.rows, shape.inner, 0.6);
      const auto right = random_blocks<T>(ctx, shape.inner, shape.cols, 1);
      std::map<std::pair<Index, Index>, T> expected;
      support::for_each_entry(multiply(ctx, left, right),
                              [&](Index i, Index j, T value) { expected[{i, j}] = value; });
      MatrixProduct product(MatrixProduct::Columns::ascending, shape);
      const auto by_blocks = product.multiply(ctx, sparse_of(left), sparse_of(right));
      support::for_each_entry(by_blocks, [&](Index i, Index j, T value) {
        EXPECT_TRUE(support::same_bits(value, expected[{i, j}]));
      });
      EXPECT_EQ(std::ssize(expected), by_blocks.nnz());
    }
  });
}

}  // namespace
