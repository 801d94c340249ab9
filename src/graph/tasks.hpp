#pragma once

// Threads for the host's work on graphs. No result may depend on their number.

#include <ferrule/portable/index.hpp>
#include <functional>

namespace ferrule::detail {

// Runs the work on one thread, while the others stand by for its tasks.
void with_threads(int threads, const std::function<void()>& work);

// Those of the enclosing `with_threads`, or one.
int threads_for_tasks();

// Calls task(k) for each k below the count, at once if `is_worth_it`, and waits for them. Tasks
// may start tasks, and may throw.
void in_tasks(Index count, bool is_worth_it, const std::function<void(Index)>& task);

}  // namespace ferrule::detail
