#pragma once

#include <ferrule/parallel/array.hpp>

namespace ferrule {

namespace detail {
// Sets a part's elements, each of that size and alignment.
void fill_bytes(Context& ctx, Storage* storage, Index size, Interval part, const void* element,
                std::size_t element_size, std::size_t alignment);
}  // namespace detail

/// Sets the elements of a part to the value. The file that calls it needs no GPU compiler.
template <class T>
void fill(Context& ctx, Array<T>& array, Interval part, const std::type_identity_t<T>& value) {
  detail::fill_bytes(ctx, detail::storage_of(array), array.size(), part, &value, sizeof(T),
                     alignof(T));
}

/// The same for all of them.
template <class T>
void fill(Context& ctx, Array<T>& array, const std::type_identity_t<T>& value) {
  fill(ctx, array, array.size(), value);
}

}  // namespace ferrule
