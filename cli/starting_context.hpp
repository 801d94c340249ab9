#pragma once

#include <chrono>
#include <ferrule/runtime/profile.hpp>
#include <future>
#include <optional>

#include "commands.hpp"

namespace cli {

// The seconds that it takes.
template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// A GPU's driver takes as long to start as a large file takes to read, so the two go on at once.
class StartingContext {
 public:
  explicit StartingContext(const Arguments& arguments) : profiles_(arguments.profile) {
    const std::string& device = arguments.device;
    const bool starts_aside =
        arguments.ranks.size() == 1 &&
        (device == "auto" || device.starts_with("cuda") || device.starts_with("hip"));
    started_ = std::async(starts_aside ? std::launch::async : std::launch::deferred, [&arguments] {
      return arguments.ranks.make_context(arguments.device, {.threads = arguments.threads});
    });
    if (!starts_aside) get();
  }

  ferrule::Context& get() {
    if (ctx_) return *ctx_;
    seconds_waited_ = seconds_of([&] { ctx_.emplace(started_.get()); });
    if (profiles_) profile_.emplace(*ctx_);
    return *ctx_;
  }

  double seconds_waited() const { return seconds_waited_; }
  const std::optional<ferrule::Profile>& profile() const { return profile_; }

 private:
  bool profiles_;
  std::future<ferrule::Context> started_;
  std::optional<ferrule::Context> ctx_;
  std::optional<ferrule::Profile> profile_;
  double seconds_waited_ = 0;
};

}  // namespace cli
