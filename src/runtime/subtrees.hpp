#pragma once

// How ranks join their shares of a reduction in the one order.

#include <ferrule/runtime/detail/cover.hpp>
#include <ferrule/runtime/detail/launch.hpp>
#include <span>

#include "runtime/collectives.hpp"

namespace ferrule::detail {

class Queue;

// Where a back end leaves the values of a launch's subtrees, in place of joining and finishing
// them.
class SubtreeValues {
 public:
  void reset(Queue& queue, const LaunchInfo& info, Index size, std::size_t value_bytes);

  // For the back end. It returns host memory that the device can write, with a value for each
  // subtree.
  std::byte* cut(int level);

  const Cover& cover() const { return cover_; }
  // Null if the launch was gated.
  const std::byte* values() const {
    return is_cut_ ? static_cast<std::byte*>(memory_.get()) : nullptr;
  }

 private:
  Queue* queue_ = nullptr;
  Cover cover_{};
  std::size_t value_bytes_ = 0;
  bool is_cut_ = false;
  std::shared_ptr<void> memory_;
  std::size_t capacity_ = 0;
};

// The value of a whole reduction, from parts that together hold this rank's items. Collective.
Bytes join_ranks(const LaunchInfo& info, std::span<const SubtreeValues> parts,
                 const Joiner& joiner);

}  // namespace ferrule::detail
