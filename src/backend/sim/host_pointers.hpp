#pragma once

// Finds a kernel that follows a captured pointer to memory that a GPU could not reach.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backend/sim/actor.hpp"

namespace ferrule::detail {

// `sim`'s own memory, and the user's that has been wrapped as such.
void note_device_memory(const void* data, std::size_t bytes);
void forget_device_memory(const void* data);
void note_wrapped_memory(const void* data, std::size_t bytes);

// The captured words that look like such pointers. They may as well be numbers or padding.
std::vector<const std::byte*> find_host_addresses(std::span<const std::byte> captures);

// Points those words at memory that cannot be read, in a trial, and returns the item that tries to.
// `actor` is the one that `run_items` keeps current.
std::optional<Index> prove_host_pointer(const std::vector<const std::byte*>& words,
                                        const Actor& actor, const std::function<void()>& run_items);

}  // namespace ferrule::detail
