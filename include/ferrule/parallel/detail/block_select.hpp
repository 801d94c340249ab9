#pragma once

// `copy_if` in blocks: mark what is kept, count the marks of each block, and copy.

#include <ferrule/backend/selection.hpp>
#include <ferrule/parallel/detail/blocks.hpp>
#include <ferrule/parallel/scalar.hpp>

namespace ferrule::detail {

template <class Kernel>
struct MarkKept {
  using WrapsKernel = void;
  Kernel kernel;

  template <class... Parameters>
  FERRULE_INLINE void operator()(Index i, Span<bool> marks, Parameters&&... parameters) const {
    marks[i] = static_cast<bool>(must_be_marked_for_device(kernel, +i, parameters...));
  }
};

struct CountMarks {
  using IsScalarCode = void;
  Index block_size;

  FERRULE_INLINE void operator()(Index block, Span<const bool> marks, Span<Index> counts) const {
    const Index end = smaller(marks.size(), (block + 1) * block_size);
    Index count = 0;
    for (Index i = block * block_size; i < end; ++i) count += marks[i];
    counts[block] = count;
  }
};

// Its one item turns each block's count into its first place.
struct PlaceBlocks {
  using IsScalarCode = void;
  Selection how;
  Index room;

  FERRULE_INLINE void operator()(Index /*item*/, Span<Index> places, Index& count) const {
    Index next = how.appends ? count : 0;
    if (next < 0) fail_to_fit();
    for (Index& place : places) {
      next += place;
      place = next - place;
    }
    end_selection(how, next, room, count);
  }
};

template <class T>
struct CopyMarked {
  using IsScalarCode = void;
  Index block_size;

  FERRULE_INLINE void operator()(Index block, Span<const bool> marks, Span<const Index> places,
                                 Index count, Span<const T> in, Span<T> out) const {
    const Index end = smaller(out.size(), block + 1 < places.size() ? places[block + 1] : count);
    // With no branch to mispredict: what is not kept is overwritten.
    for (Index i = block * block_size, next = places[block]; next < end; next += marks[i++])
      out[next] = in[i];
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

template <bool ForGpu, class T, class Kernel, class... Arguments>
void select_in_blocks(Context& ctx, const Array<T>& in, const Access<T>& out, Scalar<Index>& count,
                      Selection how, const Kernel& keep, const Arguments&... arguments) {
  const Index block_size = block_size_for(ctx, in.size(), no_index);
  const Interval blocks = divide_up(in.size(), block_size);
  const Index first_mark = blocks.end * Index{sizeof(Index)};
  const Interval marks(first_mark, first_mark + in.size());
  const ScratchPieces scratch(ctx, marks.end);
  for_each_if<ForGpu>(ctx, {in.size(), "copy_if"}, scratch.first_piece<bool>(marks), read(in),
                      arguments..., MarkKept<Kernel>{keep});
  for_each_if<ForGpu>(ctx, {blocks, "copy_if: count"}, scratch.piece<const bool>(marks),
                      scratch.piece<Index>(blocks), CountMarks{block_size});
  for_each_if<ForGpu>(ctx, {Interval(in.size(), in.size() + 1), "copy_if: place"},
                      scratch.piece<Index>(blocks), how.appends ? update(count) : write(count),
                      PlaceBlocks{how, out.size()});
  for_each_if<ForGpu>(ctx, {blocks, "copy_if: copy"}, scratch.piece<const bool>(marks),
                      scratch.piece<const Index>(blocks), read(count), read(in), out,
                      CopyMarked<T>{block_size});
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
