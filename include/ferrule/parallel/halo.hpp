#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/layout.hpp>
#include <memory>
#include <vector>

namespace ferrule {
namespace detail {

class Exchange;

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

 private:
  Exchange& exchange() const;

  Layout layout_;
  std::unique_ptr<Exchange> exchange_;
};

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
  detail::UntypedHalo halo_;
};

}  // namespace ferrule
