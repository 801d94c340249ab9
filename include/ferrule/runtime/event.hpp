#pragma once

#include <memory>

namespace ferrule {

class Context;

/// A point in a context's work.
class Event {
 public:
  /// Marks the end of what `ctx` has queued so far.
  explicit Event(Context& ctx);

  /// Whether that work has finished.
  bool ready() const;
  /// Waits for that work, and throws if a kernel in it failed.
  void wait() const;
  /// The device time since an earlier event on the same device. Waits for both.
  double seconds_since(const Event& start) const;

 private:
  friend class Context;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace ferrule
