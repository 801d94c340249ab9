#pragma once

// A team's loops on a GPU, where the team is a block. Each begins with a barrier too, since it may
// write what the team's own code has just read.

#include <ferrule/backend/gpu/tree.hpp>

namespace ferrule::detail {

template <class Body>
__device__ FERRULE_FORCE_INLINE void share_loop(unsigned count, const Body& body) {
  __syncthreads();
  FERRULE_DO_NOT_UNROLL
  for (unsigned k = threadIdx.x; k < count; k += blockDim.x) {
    body(k);
    if (count <= wavefront_size)
      break;  // so that a short count, known at compile time, needs no loop
  }
  meet_or_end();
}

inline constexpr int max_wavefronts = threads_per_block / 32;

template <class Value>
__device__ FERRULE_FORCE_INLINE WideWords<Value>* wavefront_values() {
  __shared__ WideWords<Value> values[max_wavefronts];
  return values;
}

// The tree over at least one term, given to every thread. Each wavefront takes one subtree.
template <class Value, class Term, class Combine>
__device__ FERRULE_FORCE_INLINE Value share_tree(unsigned count, const Term& term,
                                                 const Combine& combine) {
  unsigned share = wavefront_size;
  while (share * (blockDim.x / wavefront_size) < count) share *= 2;
  const unsigned wavefront = threadIdx.x / wavefront_size;
  const unsigned end = smaller(count, (wavefront + 1) * share);
  WideWords<Value>* values = wavefront_values<Value>();
  __syncthreads();
  if (wavefront * share < count) {
    SubtreeStack<Value, 27> tiles;
    Value value{};
    FERRULE_DO_NOT_UNROLL
    for (unsigned first = wavefront * share; first < end; first += wavefront_size) {
      value = tile_tree<1, Value>(end - first, [&](int k) { return term(first + k); }, combine);
      if (share > wavefront_size && threadIdx.x % wavefront_size == 0) tiles.push(value, combine);
    }
    if (threadIdx.x % wavefront_size == 0)
      values[wavefront] =
          WideWords<Value>::from(share > wavefront_size ? tiles.total(combine) : value);
  }
  meet_or_end();
  const auto pair = [&](unsigned k) -> Value {
    if ((k + 1) * share >= count) return values[k].value();
    return combine(values[k].value(), values[k + 1].value());
  };
  const auto four = [&](unsigned k) -> Value {
    if (share >= (count + k + 1) / (k + 2)) return pair(k);
    return combine(pair(k), pair(k + 2));
  };
  if (share >= (count + 3) / 4) return four(0);
  return combine(four(0), four(4));
}

}  // namespace ferrule::detail
