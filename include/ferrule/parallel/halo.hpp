#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/layout.hpp>
#include <memory>
#include <vector>

namespace ferrule {

template <class T>
class Halo;

namespace detail {

class Exchange;
class ReturnPath;

// What has come back to this rank from the copies of its elements.
struct Returned {
  Storage* values;
  Index count;
  const Array<std::int32_t>& targets;  // the elements that have copies
  const Array<std::int32_t>& starts;   // of each one's copies in `order`
  const Array<std::int32_t>& order;    // of the values: by target, then rank, then position
};

class UntypedHalo {
 public:
  UntypedHalo(const Layout& layout, const std::vector<Index>& indices, std::size_t element_size,
              std::size_t alignment);
  UntypedHalo(UntypedHalo&&) noexcept;
  UntypedHalo& operator=(UntypedHalo&&) noexcept;
  ~UntypedHalo();

  void start(Context& ctx, Storage* from, Index size);
  void finish(Context& ctx);
  Storage* result() const;
  Index size() const;

  // Sends an element for each index to its owner. Ranks must agree on `format`. Collective.
  Returned send_back(Context& ctx, Storage* copies, Index count, Index owned,
                     std::size_t element_size, std::size_t alignment, std::uint64_t format = 0);
  const Layout& layout() const { return layout_; }

 private:
  Exchange& exchange() const;

  Layout layout_;
  std::unique_ptr<Exchange> exchange_;
  std::unique_ptr<ReturnPath> return_path_;
};

template <class T>
UntypedHalo& untyped(Halo<T>& halo) {
  return halo.halo_;
}

}  // namespace detail

/// Copies of elements that other ranks hold, for matrix-free operators. Messages go only between
/// ranks that share elements, and work that is queued between `start` and `finish` overlaps them.
template <class T>
class Halo {
 public:
  /// `indices` are global and in any order. They may repeat, or be this rank's own. Collective.
  Halo(const Layout& layout, const std::vector<Index>& indices)
      : halo_(layout, indices, sizeof(T), alignof(T)) {}

  /// Takes this rank's part of an array, and sends what the others want of it. Collective.
  void start(Context& ctx, const Array<T>& from) {
    halo_.start(ctx, detail::storage_of(from), from.size());
  }
  /// Waits for the messages.
  void finish(Context& ctx) { halo_.finish(ctx); }

  /// After `finish`, a kernel receives a `Span<const T>` with an element for each index.
  friend Access<const T> read(const Halo& halo) {
    return {halo.halo_.result(), halo.halo_.size(), detail::Intent::read};
  }

 private:
  friend detail::UntypedHalo& detail::untyped<T>(Halo& halo);

  detail::UntypedHalo halo_;
};

}  // namespace ferrule
