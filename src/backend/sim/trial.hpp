#pragma once

// A trial runs a kernel again in a child process, where it may be tampered with and may crash.

#include <csignal>
#include <cstddef>
#include <functional>
#include <optional>

namespace ferrule::detail {

// Runs `body` in a child. Returns whether that called `end_trial`, whose bytes are then in
// `finding`. A trial that cannot start, crashes or takes too long finds nothing.
bool run_trial(const std::function<void()>& body, void* finding, std::size_t bytes);

template <class Finding>
std::optional<Finding> run_trial(const std::function<void()>& body) {
  Finding finding{};
  if (!run_trial(body, &finding, sizeof finding)) return std::nullopt;
  return finding;
}

// These are for the child. The first two may be called in a signal's handler.
[[noreturn]] void end_trial(const void* finding);
[[noreturn]] void abandon_trial();
void handle_in_trial(int signal, void (*handler)(int, siginfo_t*, void*));

}  // namespace ferrule::detail
