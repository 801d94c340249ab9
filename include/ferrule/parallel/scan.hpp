#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduction.hpp>

namespace ferrule {

namespace detail {

// The scan's order. Split the first n items into aligned blocks, one for each set bit of n. Each
// block is reduced in the one order, and the blocks are joined from the left. Any power of two
// as the chunk gives these bits.
inline constexpr int scan_chunk = 8;

// Leaves in v[k] the tree over the largest aligned block that ends at k.
template <class T, class Combine>
FERRULE_INLINE void load_block_trees(T (&v)[scan_chunk], Span<const T> in, Index first, int count,
                                     const Combine& combine) {
  FERRULE_UNROLL
  for (int k = 0; k < scan_chunk; ++k) v[k] = k < count ? in[first + k] : T{};
  FERRULE_UNROLL
  for (int width = 1; width < scan_chunk; width *= 2) {
    FERRULE_UNROLL
    for (int k = 2 * width - 1; k < scan_chunk; k += 2 * width) {
      if (k < count) v[k] = combine(v[k - width], v[k]);
    }
  }
}

template <class T, class Combine>
struct ChunkTotals {
  Combine combine;

  FERRULE_INLINE void operator()(Index chunk, Span<const T> in, Span<T> totals) const {
    T v[scan_chunk];
    load_block_trees(v, in, chunk * scan_chunk, scan_chunk, combine);
    totals[chunk] = v[scan_chunk - 1];
  }
};

template <class T, class Combine>
struct ChunkPrefixes {
  Reduction<T, Combine> reduction;
  bool exclusive;

  FERRULE_INLINE void operator()(Index chunk, Span<const T> in, Span<const T> chunk_prefixes,
                                 Span<T> out) const {
    const Index first = chunk * scan_chunk;
    const int count = static_cast<int>(smaller<Index>(scan_chunk, in.size() - first));
    T v[scan_chunk];
    load_block_trees(v, in, first, count, reduction.combine);
    const T before = chunk > 0 ? chunk_prefixes[chunk - 1] : reduction.identity;
    FERRULE_UNROLL
    for (int k = 0; k < scan_chunk; ++k) {
      if (k >= count) break;
      const int block_start = k & (k + 1);
      if (k == scan_chunk - 1) {
        v[k] = chunk_prefixes[chunk];
      } else if (block_start > 0) {
        v[k] = reduction.combine(v[block_start - 1], v[k]);
      } else if (chunk > 0) {
        v[k] = reduction.combine(before, v[k]);
      }
      out[first + k] = !exclusive ? v[k] : k > 0 ? v[k - 1] : before;
    }
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

template <class T, class Combine>
void scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in, Array<T>& out,
          bool exclusive) {
  require_size("scan", in.size(), out.size());
  Array<T> totals(in.size() / scan_chunk);
  if (!totals.empty()) {
    for_each(ctx, {totals.size(), "scan: totals"}, read(in), write(totals),
             ChunkTotals<T, Combine>{reduction.combine});
    scan(ctx, reduction, totals, totals, false);
  }
  for_each(ctx, {divide_up(in.size(), scan_chunk), "scan: prefixes"}, read(in), read(totals),
           write(out), ChunkPrefixes<T, Combine>{reduction, exclusive});
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// Sets out[i] to in[0] ⊕ … ⊕ in[i], in a fixed order. `in` and `out` may be one array.
template <class T, class Combine>
void scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in, Array<T>& out) {
  detail::scan(ctx, reduction, in, out, false);
}

/// Like `scan`, but out[i] leaves in[i] out, and out[0] is the identity.
template <class T, class Combine>
void exclusive_scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in,
                    Array<T>& out) {
  detail::scan(ctx, reduction, in, out, true);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
