#pragma once

#include <ferrule/runtime/communicator.hpp>
#include <memory>
#include <vector>

namespace ferrule {

/// How the indices from zero to `global_size()` are dealt to the ranks: a contiguous run to each,
/// in order of rank, and possibly none. It is a cheap handle.
class Layout {
 public:
  /// All on this process.
  explicit Layout(Index size = 0) : local_size_(size), global_size_(size) {}

  /// As even as it can be while each run is a multiple of `block`, which must divide the size.
  static Layout even(const Communicator& communicator, Index global_size, Index block = 1);
  /// Each rank says how many it takes. Collective.
  static Layout from_local_size(const Communicator& communicator, Index local_size);

  /// The number of indices on all ranks.
  Index global_size() const { return global_size_; }
  /// The number of this rank's.
  Index local_size() const { return local_size_; }
  /// The global index of this rank's first. Add it to a kernel's index.
  Index first() const { return first_; }
  /// The rank that has a global index.
  int owner(Index index) const;
  /// The ranks.
  const Communicator& communicator() const { return communicator_; }

  /// The same on every rank.
  bool operator==(const Layout& other) const {
    return global_size_ == other.global_size_ && communicator_ == other.communicator_ &&
           (starts_ == other.starts_ || *starts_ == *other.starts_);
  }

 private:
  Layout(const Communicator& communicator, std::vector<Index> starts);

  Communicator communicator_;
  std::shared_ptr<const std::vector<Index>> starts_;  // null for one process
  Index first_ = 0;
  Index local_size_;
  Index global_size_;
};

namespace detail {

inline ProcessGroup* group_of(const Layout& layout) { return group_of(layout.communicator()); }

inline bool is_distributed(const Layout& layout) { return group_of(layout) != nullptr; }

[[noreturn]] void throw_layout_mismatch(const char* operation, const Layout& expected,
                                        const Layout& actual);

inline void require_layout(const char* operation, const Layout& expected, const Layout& actual) {
  if (expected != actual) throw_layout_mismatch(operation, expected, actual);
}

// Runs this rank's part of a collective call, and tells the others if that throws.
void on_ranks_of(const Layout& layout, const std::function<void()>& body);

// Unlike a layout's, this fault may be on one rank alone, which then tells the others.
void require_local_size(const char* operation, const Layout& layout, Index size);

}  // namespace detail
}  // namespace ferrule
