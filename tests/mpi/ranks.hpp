#pragma once

// What the tests on several ranks share. Their oracle is each rank's own run of the whole problem.

#include <algorithm>
#include <ferrule/ferrule.hpp>

#include "../support.hpp"

namespace support {

// Its header needs <complex>, which clang 19 cannot compile for OpenMP on a GPU.
template <class T>
struct Triplets;

const fr::Communicator& world();

// An even split, a random one, and one that leaves every other rank empty.
std::vector<fr::Layout> splits(Index size);

template <class T>
std::vector<T> own_part(const fr::Layout& layout, const std::vector<T>& all) {
  return {all.begin() + layout.first(), all.begin() + layout.first() + layout.local_size()};
}

template <class T>
fr::Vector<T> distribute(const fr::Layout& layout, const std::vector<T>& all) {
  return {layout, own_part(layout, all)};
}

template <class T>
bool is_part_of(const fr::Vector<T>& part, const fr::Vector<T>& whole) {
  return same_bits(part.to_host(), own_part(part.layout(), whole.to_host()));
}

// Each rank lists a run of the triplets, whatever their rows.
template <class T>
fr::SparseMatrix<T> distribute(fr::Context& ctx, const Triplets<T>& all, const fr::Layout& rows,
                               const fr::Layout& cols) {
  const auto list = fr::Layout::even(world(), std::ssize(all.row));
  return fr::SparseMatrix<T>::from_triplets(
      ctx, rows, cols, fr::Array<Index>(own_part(list, all.row)),
      fr::Array<Index>(own_part(list, all.column)), fr::Array<T>(own_part(list, all.value)));
}

template <class T>
bool is_part_of(fr::Context& ctx, const fr::SparseMatrix<T>& part,
                const fr::SparseMatrix<T>& whole) {
  const std::vector<Index> offsets = whole.row_offsets().to_host();
  const Index first = part.row_layout().first();
  std::vector<Index> own_offsets;
  for (Index row = 0; row <= part.row_layout().local_size(); ++row)
    own_offsets.push_back(offsets[first + row] - offsets[first]);
  const auto entries = [&](const auto& all) {
    return std::vector(all.begin() + offsets[first],
                       all.begin() + offsets[first] + own_offsets.back());
  };
  return part.global_columns(ctx).to_host() == entries(whole.global_columns(ctx).to_host()) &&
         part.row_offsets().to_host() == own_offsets && part.nnz() == whole.nnz() &&
         part.rows() == whole.rows() && part.cols() == whole.cols() &&
         same_bits(part.values().to_host(), entries(whole.values().to_host()));
}

}  // namespace support
