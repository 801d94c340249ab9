#include "graph/tasks.hpp"

#include <omp.h>

#include <memory>

#include "runtime/guarded.hpp"

namespace ferrule::detail {
namespace {

// A user's own parallel region is not to be given tasks.
thread_local int team_size = 1;

}  // namespace

void with_threads(int threads, const std::function<void()>& work) {
  if (threads == 1 || team_size > 1) return work();
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    team_size = omp_get_num_threads();
#pragma omp single
    guarded(work, failure);
    team_size = 1;
  }
  if (failure) std::rethrow_exception(failure);
}

int threads_for_tasks() { return team_size; }

void TaskGroup::run(const std::function<void()>& work) {
  if (team_size == 1) return work();
#pragma omp taskgroup
  guarded(work, failure_);
  if (failure_) std::rethrow_exception(failure_);
}

void TaskGroup::start(bool is_worth_it, const std::function<void()>& task) {
  if (!is_worth_it || team_size == 1) return task();
  // The copy that OpenMP makes must not throw.
  const auto kept = std::make_shared<const std::function<void()>>(task);
#pragma omp task firstprivate(kept)
  guarded(*kept, failure_);
}

void in_tasks(Index count, bool is_worth_it, const std::function<void(Index)>& task) {
  if (!is_worth_it) {
    for (Index k = 0; k < count; ++k) task(k);
    return;
  }
  TaskGroup group;
  group.run([&] {
    for (Index k = 0; k < count; ++k) group.start(true, [&task, k] { task(k); });
  });
}

}  // namespace ferrule::detail
