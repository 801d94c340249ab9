#pragma once

#include <memory>
#include <mutex>

namespace ferrule::detail {

// Holds what follows from a pattern alone, for all the matrices that share the pattern. Several
// contexts may make it at once, and then make the same.
template <class Value>
class Memo {
 public:
  // Null until one is kept.
  std::shared_ptr<const Value> find() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->value;
  }

  // Only after a wait: behind a failed kernel, those that made it have done nothing.
  void keep(std::shared_ptr<const Value> value) const {
    const std::scoped_lock lock(state_->mutex);
    state_->value.swap(value);
  }

 private:
  struct State {
    std::mutex mutex;
    std::shared_ptr<const Value> value;
  };

  std::unique_ptr<State> state_ = std::make_unique<State>();
};

}  // namespace ferrule::detail
