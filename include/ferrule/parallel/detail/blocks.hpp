#pragma once

// What `scan` and `copy_if` share. CUDA and HIP take one pass with a board. Other devices take two,
// over blocks that one thread each streams through.

#include <ferrule/backend/submit.hpp>
#include <ferrule/parallel/detail/bind.hpp>

namespace ferrule::detail {

// A power of two, which is above the size if one thread should take all, and at most `largest`.
Index block_size_for(const Context& ctx, Index size, Index largest);

// That many words of the context's scratch, which are zeros for the next kernel.
Access<TaggedWord> cleared_words(Context& ctx, Index count);

// Hands out pieces of the context's scratch, which unlike an array may be used in a graph.
class ScratchPieces {
 public:
  ScratchPieces(Context& ctx, Index bytes) : storage_(scratch_storage(ctx, bytes)) {}

  // Elements are counted from the start, whatever their type.
  template <class T>
  Access<T> piece(Interval elements) const {
    return {storage_, elements.size(), std::is_const_v<T> ? Intent::read : Intent::update,
            elements.begin};
  }

  // For the first launch, which must not depend on what an earlier one, perhaps failed, has left.
  template <class T>
  Access<T> first_piece(Interval elements) const {
    return {storage_, elements.size(), Intent::write, elements.begin};
  }

 private:
  Storage* storage_;
};

inline namespace FERRULE_COMPILER_NAMESPACE {

// A `for_each` that is compiled for CUDA and HIP only where `ForGpu`.
template <bool ForGpu, class... List>
void for_each_if(Context& ctx, const Range& range, List&&... list) {
  Launch launch(ctx, info_of(range));
  auto call = bind_call(launch, range, std::forward<List>(list)...);
  if constexpr (ForGpu) {
    submit_each(ctx, launch, range.size(), std::move(call));
  } else {
    submit_each_task(launch, range.size(), std::move(call));
  }
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
