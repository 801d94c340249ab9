#pragma once

// A scan in blocks, each of which one thread streams through.

#include <ferrule/backend/cpu/serial_tree.hpp>
#include <ferrule/backend/scan_order.hpp>
#include <ferrule/parallel/detail/blocks.hpp>
#include <ferrule/parallel/reduction.hpp>

namespace ferrule::detail {

// A thread keeps a value for each bit of its block's size, so large values get short blocks.
template <class T>
inline constexpr int scan_block_bits = sizeof(T) <= 32 ? 30 : 6;

template <class T, class Combine>
struct BlockTotal {
  using IsScalarCode = void;
  Combine combine;
  Index block_size;

  FERRULE_INLINE void operator()(Index block, Span<const T> in, Span<T> totals) const {
    const auto term = [&](Index k) { return in[block * block_size + k]; };
    totals[block] = serial_tree<T, scan_block_bits<T> + 1>(block_size, term, combine);
  }
};

template <class T, class Combine>
struct ScanBlock {
  using IsScalarCode = void;
  static constexpr int chunk = sizeof(T) <= 8 ? 16 : 4;
  Reduction<T, Combine> reduction;
  Index block_size;
  bool is_exclusive;

  // `ends` has the prefix at the end of each whole block. The last block is never whole.
  FERRULE_INLINE void operator()(Index block, Span<const T> in, Span<const T> ends, Span<T> out,
                                 Span<T> total) const {
    const Index first = block * block_size;
    const Index count = smaller(block_size, in.size() - first);
    const T start = block > 0 ? ends[block - 1] : reduction.identity;
    const T* end = block < ends.size() ? &ends[block] : nullptr;
    // Their bounds are known, and checks in the loop would only slow `sim`.
    const T* from = in.data() + first;
    T* to = out.data() + first;
    const T last = is_exclusive ? stream<true>(from, to, count, start, block == 0, end)
                                : stream<false>(from, to, count, start, block == 0, end);
    if (end == nullptr && !total.empty()) total[0] = last;
  }

  template <bool IsExclusive>
  FERRULE_INLINE T stream(const T* in, T* out, Index count, T before, bool is_first,
                          [[maybe_unused]] const T* end) const {
    if constexpr (std::is_integral_v<T> && std::is_same_v<Combine, Plus>) {
      // Any order gives these sums. The identity need not be zero, and is never added.
      const T identity = before;
      if (is_first) before = T{};
      const auto step = [&](Index k) {
        const T after = reduction.combine(before, in[k]);
        out[k] = IsExclusive ? before : after;
        before = after;
      };
      Index k = 0;
      for (; k + chunk <= count; k += chunk) unrolled<chunk>([&](int j) { step(k + j); });
      for (; k < count; ++k) step(k);
      if (IsExclusive && count > 0) out[0] = identity;
      return count > 0 ? before : identity;
    } else {
      const T start = before;
      SubtreeStack<T, scan_block_bits<T>> trees;
      T prefixes[scan_block_bits<T>];  // at the end of each of those
      T v[chunk];
      Index k = 0;
      for (; k + chunk <= count; k += chunk) {
        load(v, in + k, chunk);
        trees.push(v[chunk - 1], reduction.combine);
        const int top = trees.depth - 1;
        if (top > 0) {
          v[chunk - 1] = reduction.combine(prefixes[top - 1], trees.finished[top]);
        } else if (end != nullptr && k + chunk == count) {
          v[chunk - 1] = *end;
        } else {
          v[chunk - 1] = is_first ? trees.finished[0] : reduction.combine(start, trees.finished[0]);
        }
        prefixes[top] = v[chunk - 1];
        store<IsExclusive>(v, out + k, chunk, before, is_first && k == 0);
      }
      load(v, in + k, static_cast<int>(count - k));
      store<IsExclusive>(v, out + k, static_cast<int>(count - k), before, is_first && k == 0);
      return before;
    }
  }

  FERRULE_INLINE void load(T (&v)[chunk], const T* in, int count) const {
    unrolled<chunk>([&](int k) { v[k] = k < count ? in[k] : T{}; });
    make_block_trees(v, count, reduction.combine);
  }

  template <bool IsExclusive>
  FERRULE_INLINE void store(T (&v)[chunk], T* out, int count, T& before, bool is_first) const {
    make_prefixes(v, count, before, is_first, reduction.combine);
    unrolled<chunk>([&](int k) {
      if (k >= count) return;
      out[k] = IsExclusive ? before : v[k];
      before = v[k];
    });
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

// The totals of the blocks go in the scratch, from element `taken` on.
template <bool ForGpu, class T, class Combine>
void scan_in_blocks(Context& ctx, const Reduction<T, Combine>& reduction, const Access<const T>& in,
                    const Access<T>& out, const Access<T>& total, bool is_exclusive,
                    Index taken = 0) {
  const Index block_size = block_size_for(ctx, in.size(), Index{1} << scan_block_bits<T>);
  const Interval ends(taken, taken + in.size() / block_size);
  // The first level makes room for all.
  const ScratchPieces scratch(ctx, (taken > 0 ? ends.end : 2 * ends.end) * Index{sizeof(T)});
  if (ends.size() > 0) {
    for_each_if<ForGpu>(ctx, {ends.size(), "scan: totals"}, in,
                        taken > 0 ? scratch.piece<T>(ends) : scratch.first_piece<T>(ends),
                        BlockTotal<T, Combine>{reduction.combine, block_size});
    scan_in_blocks<ForGpu>(ctx, reduction, scratch.piece<const T>(ends), scratch.piece<T>(ends),
                           no_output<T>(), false, ends.end);
  }
  for_each_if<ForGpu>(ctx, {ends.size() + 1, "scan"}, in, scratch.piece<const T>(ends), out, total,
                      ScanBlock<T, Combine>{reduction, block_size, is_exclusive});
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
