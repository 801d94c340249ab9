#include "runtime/subtrees.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/queue.hpp"

namespace ferrule::detail {
namespace {

int level_of(Index size) { return std::bit_width(static_cast<std::uint64_t>(size)) - 1; }

// The largest aligned subtrees of a run of the global index, from the left, in a message whose size
// depends only on the logarithm of the global size.
class Subtrees {
 public:
  static Bytes empty(Index origin, Index global_size, const Joiner& joiner) {
    Bytes message(sizeof(Header) + joiner.value_bytes * 2 * (level_of(global_size) + 2));
    const Header header{global_size, origin, origin, 0, {}};
    std::memcpy(message.data(), &header, sizeof header);
    return message;
  }

  Subtrees(Bytes& message, const Joiner& joiner)
      : message_(message), joiner_(joiner), header_(header_of(message)) {}
  Subtrees(const Subtrees&) = delete;
  Subtrees& operator=(const Subtrees&) = delete;
  ~Subtrees() { std::memcpy(message_.data(), &header_, sizeof header_); }

  // Returns where the value lies until `merge`.
  std::byte* push(int level, const std::byte* value) {
    header_.levels[header_.count] = static_cast<std::uint8_t>(level);
    header_.end += Index{1} << level;
    std::byte* place = at(header_.count++);
    if (value != nullptr) std::memcpy(place, value, joiner_.value_bytes);
    return place;
  }

  // Joins the last two for as long as they are siblings.
  void merge() {
    for (int last = header_.count - 1; last > 0; header_.count = last--) {
      const int level = header_.levels[last];
      if (header_.levels[last - 1] != level || (header_.end >> level) % 2 != 0) break;
      joiner_.join(joiner_.reduction, at(last - 1), at(last));
      ++header_.levels[last - 1];
    }
  }

  void append(const Bytes& right) {
    const Header other = header_of(right);
    if (other.global_size != header_.global_size || other.first != header_.end) {
      throw UsageError("the ranks are not in the same collective call");
    }
    for (int k = 0; k < other.count; ++k) {
      push(other.levels[k], &right[sizeof(Header) + k * joiner_.value_bytes]);
      merge();
    }
  }

  // Over the whole index the subtrees shrink, and the tree leans right.
  Bytes total() {
    for (int k = header_.count - 1; k > 0; --k) joiner_.join(joiner_.reduction, at(k - 1), at(k));
    const auto* value = header_.count > 0 ? at(0) : static_cast<const std::byte*>(joiner_.identity);
    return {value, value + joiner_.value_bytes};
  }

 private:
  struct Header {
    Index global_size;
    Index first;
    Index end;
    int count;
    std::uint8_t levels[132];
  };

  static Header header_of(const Bytes& message) {
    Header header{};
    std::memcpy(&header, message.data(), sizeof header);
    return header;
  }

  std::byte* at(int k) { return &message_[sizeof(Header) + k * joiner_.value_bytes]; }

  Bytes& message_;
  const Joiner& joiner_;
  Header header_;
};

}  // namespace

void SubtreeValues::reset(Queue& queue, const LaunchInfo& info, Index size,
                          std::size_t value_bytes) {
  queue_ = &queue;
  cover_ = {info.origin, info.first, info.first + size, level_of(size) + 1};
  value_bytes_ = value_bytes;
  is_cut_ = false;
}

std::byte* SubtreeValues::cut(int level) {
  cover_.level = level;
  if (const std::size_t bytes = cover_.count() * value_bytes_; bytes > capacity_) {
    constexpr std::size_t least_bytes = std::size_t{64} << 10;
    const std::size_t grown = std::max(least_bytes, std::bit_ceil(bytes));
    memory_ = queue_->allocate_pinned(grown);
    capacity_ = grown;
  }
  is_cut_ = true;
  return static_cast<std::byte*>(memory_.get());
}

Bytes join_ranks(const LaunchInfo& info, std::span<const SubtreeValues> parts,
                 const Joiner& joiner) {
  std::vector<const SubtreeValues*> ordered;
  for (const SubtreeValues& part : parts) ordered.push_back(&part);
  std::ranges::sort(ordered, {}, [](const SubtreeValues* part) { return part->cover().first; });

  Bytes own = Subtrees::empty(info.origin, info.global_size, joiner);
  for (const SubtreeValues* part : ordered) {
    Subtrees trees(own, joiner);
    const std::byte* values = part->values();
    for (Index k = 0; k < part->cover().count(); ++k) {
      const Index size = part->cover().subtree(k).size;
      if (size == 0) continue;
      std::byte* value =
          trees.push(level_of(size), values != nullptr ? values + k * joiner.value_bytes : nullptr);
      joiner.make_global(value, info.origin);
      trees.merge();
    }
  }
  // The launch's place is left out, since ranks may come to one reduction by different branches.
  const Signature signature =
      Signature().with(info.label).with(joiner.type_name).with(info.global_size);
  Bytes all =
      all_reduce(*info.group, signature, std::move(own),
                 [&](Bytes& left, const Bytes& right) { Subtrees(left, joiner).append(right); });
  return Subtrees(all, joiner).total();
}

}  // namespace ferrule::detail
