#pragma once

#include <bit>
#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/detail/gather.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/portable/detail/bits.hpp>

namespace ferrule {

namespace detail {

using SortKey = std::uint64_t;
using SortPosition = std::uint32_t;
inline constexpr Index max_sort_size = (Index{1} << 32) - 1;

// Sorts both arrays by bits [first_bit, end_bit) of the keys, and keeps the order of equals.
void radix_sort(Context& ctx, Array<SortKey>& keys, Array<SortPosition>& positions, int first_bit,
                int end_bit);

void require_sortable(Index size);

// 0, 1, 2 and so on.
Array<SortPosition> make_positions(Context& ctx, Index size);

// Maps a key to an unsigned number with the same order.
template <class Key>
struct EncodeKey {
  FERRULE_INLINE void operator()(Index i, Span<const Key> keys, Span<SortKey> codes) const {
    constexpr SortKey sign = SortKey{1} << (8 * sizeof(Key) - 1);
    constexpr SortKey all = sign | (sign - 1);
    const Key key = keys[i];
    if constexpr (std::is_floating_point_v<Key>) {
      using Bits = std::conditional_t<sizeof(Key) == 4, std::uint32_t, std::uint64_t>;
      const SortKey bits = same_bits<Bits>(key == 0 ? Key{0} : key);
      // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN
      codes[i] = key != key ? all : bits ^ ((bits & sign) != 0 ? all : sign);
    } else {
      codes[i] = (static_cast<SortKey>(key) & all) ^ (std::is_signed_v<Key> ? sign : 0);
    }
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

template <class T>
void reorder(Context& ctx, const Array<SortPosition>& positions, Array<T>& values) {
  const Array<T> unsorted = values.clone(ctx);
  for_each(ctx, {values.size(), "sort: gather"}, read(positions), read(unsorted), write(values),
           Gather<T, SortPosition>{});
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// Sorts `keys` upwards and moves each array of `values` along. Equal keys keep their order; −0
/// equals +0, and NaN comes last. The arrays must be distinct, with fewer than 2³² elements.
template <class Key, class... Values>
void sort(Context& ctx, Array<Key>& keys, Array<Values>&... values) {
  static_assert(std::is_arithmetic_v<Key> && sizeof(Key) <= 8, "a key must be a built-in number");
  (detail::require_size("sort", keys.size(), values.size()), ...);
  detail::require_distinct("sort", {detail::storage_of(keys), detail::storage_of(values)...});
  Array<detail::SortPosition> positions = detail::make_positions(ctx, keys.size());
  {
    Array<detail::SortKey> codes(keys.size());
    for_each(ctx, {keys.size(), "sort: keys"}, read(keys), write(codes), detail::EncodeKey<Key>{});
    detail::radix_sort(ctx, codes, positions, 0, 8 * sizeof(Key));
  }
  detail::reorder(ctx, positions, keys);
  (detail::reorder(ctx, positions, values), ...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
