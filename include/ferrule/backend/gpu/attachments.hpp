#pragma once

// What the optional vendor headers need from a context.

#include <cstddef>
#include <ferrule/runtime/context.hpp>
#include <functional>
#include <memory>
#include <string_view>

namespace ferrule::detail {

// Makes the context's device current, and leaves it so.
void select_device_of(Context& ctx);

// The object that the context keeps under `key`, made on first use with its device current.
void* attachment(Context& ctx, std::string_view key,
                 const std::function<std::shared_ptr<void>()>& make);

// Memory from the pool, in the order of the context's stream.
void* allocate_from_pool(Context& ctx, std::size_t bytes);
void release_to_pool(Context& ctx, void* data, std::size_t bytes) noexcept;

}  // namespace ferrule::detail
