#pragma once

// Threads for the host's work on graphs. No result may depend on their number.

#include <exception>
#include <ferrule/portable/index.hpp>
#include <functional>

namespace ferrule::detail {

// Runs the work on one thread, while the others stand by for its tasks.
void with_threads(int threads, const std::function<void()>& work);

// Those of the enclosing `with_threads`, or one.
int threads_for_tasks();

// For a recursion whose parents need nothing from their children. A thread that waited for its own
// children would stand idle, where it could take another branch's.
class TaskGroup {
 public:
  // Returns when the work has ended, and every task that it or they have started.
  void run(const std::function<void()>& work);
  // Only within `run`. Unless `is_worth_it`, the task runs before this returns.
  void start(bool is_worth_it, const std::function<void()>& task);

 private:
  std::exception_ptr failure_;
};

// Calls task(k) for each k below the count, at once if `is_worth_it`, and waits for them. Tasks
// may start tasks, and may throw.
void in_tasks(Index count, bool is_worth_it, const std::function<void(Index)>& task);

}  // namespace ferrule::detail
