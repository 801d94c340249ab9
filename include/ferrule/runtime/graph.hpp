#pragma once

#include <ferrule/runtime/context.hpp>
#include <functional>
#include <memory>

namespace ferrule {

class Graph;

namespace detail {
// Like `replay`, but returns false if the recording was invalidated, as by another thread's wait
// for the whole device. None of the graph's kernels is then queued, and the next call records
// again.
bool try_replay(Context& ctx, Graph& graph);
}  // namespace detail

/// A sequence of kernels that is recorded once and then launched as one.
class Graph {
 public:
  /// `body` launches kernels on the context it is given. Making an array, copying or waiting there
  /// throws `UsageError`. Values that the kernels capture are fixed when they are recorded.
  explicit Graph(std::function<void(Context&)> body);

  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  /// Queues the kernels. It first records the body if the context is new to the graph, or if one
  /// of the arrays has been resized, swapped or assigned to.
  void replay(Context& ctx);

 private:
  friend bool detail::try_replay(Context& ctx, Graph& graph);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ferrule
