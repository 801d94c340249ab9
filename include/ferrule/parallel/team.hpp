#pragma once

#include <cstddef>
#include <ferrule/backend/cpu/serial_tree.hpp>
#include <ferrule/parallel/reduction.hpp>
#include <ferrule/portable/span.hpp>
#include <memory>

#if FERRULE_GPU_COMPILER
#include <ferrule/backend/gpu/members.hpp>
#endif

namespace ferrule {

namespace detail {

inline constexpr Index scratch_alignment = 16;

// Each thread of a GPU's team has a copy, and all copies agree.
struct TeamState {
  Index index;
  Index count;
  std::byte* scratch;
  Index scratch_bytes;
  Checker* checker = nullptr;
  Watch* scratch_watch = nullptr;
  Index scratch_taken = 0;
  bool is_in_loop = false;
};

}  // namespace detail

/// A group of threads with scratch memory, as the kernel of `for_each_team` receives it.
///
/// The team's work is in its loops, which share their items among its members and end with a
/// barrier. Every member runs the code between the loops, which should therefore only read, and
/// compute local variables. A loop's body may read those variables, but not change them. A loop
/// inside a loop runs on one member. A loop has fewer than 2³¹ items.
class Team {
 public:
  /// This team's number, from zero, and the number of teams.
  FERRULE_INLINE Index index() const { return state_->index; }
  FERRULE_INLINE Index count() const { return state_->count; }

  /// The next `size` elements of the scratch that the launch asked for. They start with any value.
  template <class T>
  FERRULE_INLINE Span<T> scratch(Index size) const {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= detail::scratch_alignment,
                  "scratch holds plain values that are aligned to at most 16 bytes");
    if (state_->is_in_loop) FERRULE_THROW("a team takes its scratch outside its loops");
    const Index start = (state_->scratch_taken + Index{alignof(T)} - 1) & -Index{alignof(T)};
    if (size < 0 || size > INT32_MAX || start + size * Index{sizeof(T)} > state_->scratch_bytes)
      FERRULE_THROW("a team takes more scratch than its launch asked for");
    state_->scratch_taken = start + size * Index{sizeof(T)};
    return {reinterpret_cast<T*>(state_->scratch + start), size, state_->scratch_watch};
  }

  /// Calls body(k) for each k below the size, in any order and at once.
  template <class Body>
  FERRULE_INLINE void for_each(Index size, const Body& body) const {
    const auto item = [&](Index k) { detail::must_be_marked_for_device(body, +k); };
    const Loop loop(*state_, size);
    if (is_shared(loop)) return share(detail::larger<Index>(size, 0), item);
    FERRULE_INDEPENDENT_ITEMS
    for (Index k = 0; k < size; ++k) item(k);
  }

  /// The same with body(j, i) or body(k, j, i), where i runs fastest.
  template <class Body>
  FERRULE_INLINE void for_each(Index nj, Index ni, const Body& body) const {
    for_each(1, nj, ni, [&](Index /*k*/, Index j, Index i) {
      detail::must_be_marked_for_device(body, +j, +i);
    });
  }
  template <class Body>
  FERRULE_INLINE void for_each(Index nk, Index nj, Index ni, const Body& body) const {
    const Index size = nk > 0 && nj > 0 && ni > 0 ? nk * nj * ni : 0;
    const Loop loop(*state_, size);
    if (!is_shared(loop)) {
      for (Index k = 0; k < nk; ++k) {
        for (Index j = 0; j < nj; ++j) {
          FERRULE_INDEPENDENT_ITEMS
          for (Index i = 0; i < ni; ++i) detail::must_be_marked_for_device(body, +k, +j, +i);
        }
      }
      return;
    }
    share(size, [&](Index item) {
      const unsigned line = static_cast<unsigned>(item) / static_cast<unsigned>(ni);
      const unsigned k = nk == 1 ? 0 : line / static_cast<unsigned>(nj);
      const unsigned j = line - k * static_cast<unsigned>(nj);
      const unsigned i = static_cast<unsigned>(item) - line * static_cast<unsigned>(ni);
      detail::must_be_marked_for_device(body, Index{k}, Index{j}, Index{i});
    });
  }

  /// Has one member call body(), which may write.
  template <class Body>
  FERRULE_INLINE void once(const Body& body) const {
    for_each(1, [&](Index /*k*/) { detail::must_be_marked_for_device(body); });
  }

  /// A loop that combines each term(k) in the one order, and gives the value to every member.
  template <class Value, class Combine, class Term>
  FERRULE_INLINE Value reduce(Index size, const Reduction<Value, Combine>& reduction,
                              const Term& term) const {
    static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) <= detail::max_value_bytes,
                  "a reduction's value must be a plain struct or number of at most 256 bytes");
    static_assert(!std::is_integral_v<Value> || !std::is_floating_point_v<decltype(term(size))>,
                  "the identity is an integer but the terms are not: write 0.0, not 0");
    if (size <= 0) return reduction.identity;
    const auto value_of = [&](Index k) -> Value {
      return detail::term_as<Value>(detail::must_be_marked_for_device(term, +k), k);
    };
    const Loop loop(*state_, size);
    if (is_shared(loop)) return share_tree<Value>(size, value_of, reduction.combine);
    return detail::serial_tree<Value, 32>(size, value_of, reduction.combine);
  }

  /// `reduce` with `+`, in the type of the terms. A sum of `bool` is an `Index`.
  template <class Term>
  FERRULE_INLINE auto sum(Index size, const Term& term) const {
    using Value = detail::SumOf<std::decay_t<decltype(term(size))>>;
    return reduce(size, Reduction<Value, Plus>{Value{}, {}}, term);
  }

  /// Replaces values[k] by values[0] ⊕ … ⊕ values[k], with the bits of `ferrule::scan`, and returns
  /// the total. Without a reduction, it adds.
  template <class T, class Combine = Plus>
  FERRULE_INLINE T scan(Span<T> values, const Reduction<T, Combine>& reduction = {}) const {
    const Index size = values.size();
    const auto join = [&](Index end, Index width) {
      values[end - 1] = reduction.combine(values[end - 1 - width], values[end - 1]);
    };
    int level = 0;
    for (; size >> (level + 1) > 0; ++level)
      for_each(size >> (level + 1),
               [&](Index k) { join((2 * k + 2) << level, Index{1} << level); });
    while (--level >= 0) {
      for_each(((size >> level) - 1) / 2,
               [&](Index k) { join((2 * k + 3) << level, Index{1} << level); });
    }
    return size > 0 ? values[size - 1] : reduction.identity;
  }

  /// Like `scan`, but values[k] leaves itself out, and the first becomes the identity.
  template <class T, class Combine = Plus>
  FERRULE_INLINE T exclusive_scan(Span<T> values,
                                  const Reduction<T, Combine>& reduction = {}) const {
    const T total = scan(values, reduction);
    if (values.empty()) return total;
    // Two reversals move each value up by one, with no second array.
    once([&] { values[values.size() - 1] = reduction.identity; });
    for (Index size = values.size() - 1; size <= values.size(); ++size) {
      for_each(size / 2, [&](Index k) {
        const T left = values[k];
        values[k] = values[size - 1 - k];
        values[size - 1 - k] = left;
      });
    }
    return total;
  }

  FERRULE_INLINE explicit Team(detail::TeamState& state) : state_(&state) {}

 private:
  // Marks the team as being in a loop.
  struct Loop {
    detail::TeamState& state;
    bool is_nested;

    FERRULE_INLINE Loop(detail::TeamState& of_team, Index size)
        : state(of_team), is_nested(of_team.is_in_loop) {
      if (size > INT32_MAX) FERRULE_THROW("a team's loop has too many items");
      state.is_in_loop = true;
    }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    FERRULE_INLINE ~Loop() { state.is_in_loop = is_nested; }
  };

  // Only a GPU's block has members, and `sim`, which acts as if it had.
  FERRULE_INLINE bool is_shared(const Loop& loop) const {
    return !loop.is_nested &&
           (FERRULE_DEVICE_PASS ? FERRULE_GPU_COMPILER == 1 : state_->checker != nullptr);
  }

  template <class Item>
  FERRULE_INLINE void share([[maybe_unused]] Index size, [[maybe_unused]] const Item& item) const {
#if !FERRULE_DEVICE_PASS
    state_->checker->run_members(size, detail::Callback::to(item));
#elif FERRULE_GPU_COMPILER
    detail::share_loop(static_cast<unsigned>(size), item);
#endif
  }

  template <class Value, class Term, class Combine>
  FERRULE_INLINE Value share_tree(Index size, const Term& term, const Combine& combine) const {
#if !FERRULE_DEVICE_PASS
    const auto terms = std::make_unique<Value[]>(size);
    share(size, [&](Index k) { terms[k] = term(k); });
    return detail::serial_tree<Value, 32>(size, [&](Index k) { return terms[k]; }, combine);
#elif FERRULE_GPU_COMPILER
    return detail::share_tree<Value>(static_cast<unsigned>(size), term, combine);
#else
    return detail::serial_tree<Value, 32>(size, term, combine);
#endif
  }

  detail::TeamState* state_;
};

}  // namespace ferrule
