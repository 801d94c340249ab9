#pragma once

// A CPU's product of matrices (Gustavson, 1978). Each thread sums its rows in an array with a place
// for every column that they may have, which costs far less than a hash table.

#include "linalg/sparse/product_factors.hpp"

namespace ferrule::detail {

// Not where that array would be larger than the factors.
inline bool suits_product_on_host(const Context& ctx, const Pattern& left, const Pattern& right) {
  return ctx.device().kind() == DeviceKind::host && right.cols <= left.nnz() + right.nnz();
}

template <class T>
struct ProductEntries {
  Array<Column> columns;
  Vector<T> values;
};

// It also writes each row's length.
template <class T>
ProductEntries<T> find_product_on_host(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                       bool sorts, Array<Index>& lengths);

// For a pattern that is known.
template <class T>
Vector<T> sum_product_on_host(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                              const Pattern& product);

}  // namespace ferrule::detail
