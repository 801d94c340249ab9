#pragma once

#include <ferrule/runtime/device.hpp>
#include <ferrule/runtime/error.hpp>
#include <ferrule/runtime/event.hpp>
#include <memory>
#include <string_view>

namespace ferrule {

class Context;

namespace detail {
struct ContextState;
class Queue;
ContextState& state_of(const Context& ctx);
}  // namespace detail

/// New fields are only ever appended.
struct ContextOptions {
  /// CPU threads on `host`. Zero takes OpenMP's default.
  int threads = 0;
};

/// An ordered stream of work on one device. One thread uses it at a time.
class Context {
 public:
  /// Uses the device in `FERRULE_DEVICE`, or else the best one present.
  Context();
  /// Uses that device, or throws `DeviceNotFound`.
  explicit Context(std::string_view device, const ContextOptions& options = {});
  explicit Context(Device device, const ContextOptions& options = {});

  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  /// Waits for queued work. An error that nobody saw goes to the unseen-error handler.
  ~Context();

  /// Where its kernels run.
  Device device() const;

  /// Waits for all queued work, and throws `KernelError` if a kernel failed.
  void synchronize();

  /// Throws `KernelError` if a kernel has failed so far. It waits only if one has, so use it after
  /// your own wait for the stream.
  void throw_if_failed();

  /// Makes later work wait for an event of another context. Arrays do this by themselves.
  void wait_for(const Event& event);

  explicit Context(std::shared_ptr<detail::Queue> queue);

 private:
  friend detail::ContextState& detail::state_of(const Context& ctx);
  std::unique_ptr<detail::ContextState> state_;
};

}  // namespace ferrule
