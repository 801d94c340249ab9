#pragma once

// The one reduction order, on one thread.

#include <ferrule/backend/cpu/loops.hpp>

namespace ferrule::detail {

// Reduces up to `capacity` values in the one order. Each level is a loop that vectorises.
template <class Value, class Combine>
struct TileTree {
  static constexpr Index capacity = sizeof(Value) <= 32 ? 256 : 16;

  static FERRULE_FORCE_INLINE Value reduce(Value* v, Index count, const Combine& combine) {
    Value spare[capacity / 4];
    for (Value* next = spare; count > 1; std::swap(v, next)) {
      const Index quads = count / 4;
      FERRULE_INDEPENDENT_ITEMS
      for (Index k = 0; k < quads; ++k) {
        next[k] = combine(combine(v[4 * k], v[4 * k + 1]), combine(v[4 * k + 2], v[4 * k + 3]));
      }
      // Up to three are left, and their tree leans left.
      if (4 * quads < count) next[quads] = v[4 * quads];
      if (4 * quads + 1 < count) next[quads] = combine(next[quads], v[4 * quads + 1]);
      if (4 * quads + 2 < count) next[quads] = combine(next[quads], v[4 * quads + 2]);
      count = divide_up(count, 4);
    }
    return v[0];
  }
};

// fill(first, count, terms) gives a tile's terms. There is at least one.
template <class Value, class Fill, class Combine>
FERRULE_FORCE_INLINE Value tree_of_tiles(Index begin, Index end, const Fill& fill,
                                         const Combine& combine) {
  using Tree = TileTree<Value, Combine>;
  SubtreeStack<Value, 64> subtrees;
  alignas(64) Value terms[Tree::capacity];
  do {
    const Index count = smaller(Tree::capacity, end - begin);
    fill(begin, count, terms);
    subtrees.push(Tree::reduce(terms, count, combine), combine);
    begin += count;
  } while (begin < end);
  return subtrees.total(combine);
}

// The tree over term(k), for at least one k and fewer than 2^Depth.
template <class Value, int Depth, class Term, class Combine>
FERRULE_INLINE Value serial_tree(Index count, const Term& term, const Combine& combine) {
#if FERRULE_DEVICE_PASS
  SubtreeStack<Value, Depth> subtrees;
  for (Index k = 0; k < count; ++k) subtrees.push(term(k), combine);
  return subtrees.total(combine);
#else
  const auto fill = FERRULE_INLINED_LAMBDA(Index first, Index size, Value * terms) {
    FERRULE_INDEPENDENT_ITEMS
    for (Index k = 0; k < size; ++k) terms[k] = term(first + k);
  };
  return tree_of_tiles<Value>(0, count, fill, combine);
#endif
}

}  // namespace ferrule::detail
