#include "io/helper_threads.hpp"

#include <omp.h>

#include <utility>

#include "runtime/guarded.hpp"

namespace ferrule::detail {

// They are OpenMP's threads, so that they follow the user's binding.
void HelperThreads::run(int threads, const std::function<void(HelperThreads&)>& lead) {
  HelperThreads helpers;
  if (threads == 1) return lead(helpers);
  std::exception_ptr fault;
#pragma omp parallel num_threads(threads)
  if (omp_get_thread_num() > 0) {
    helpers.help();
  } else {
    guarded([&] { lead(helpers); }, fault);
    const std::scoped_lock lock(helpers.mutex_);
    helpers.is_dismissed_ = true;
    helpers.has_news_.notify_all();
  }
  if (fault) std::rethrow_exception(fault);
}

std::exception_ptr HelperThreads::share_out(Index jobs, const std::function<void(Index)>& job) {
  std::unique_lock lock(mutex_);
  job_ = &job;
  jobs_ = jobs;
  taken_ = finished_ = 0;
  has_news_.notify_all();
  take_jobs(lock);
  is_done_.wait(lock, [&] { return finished_ == jobs_; });
  return std::exchange(fault_, nullptr);
}

void HelperThreads::take_jobs(std::unique_lock<std::mutex>& lock) {
  while (taken_ < jobs_) {
    const Index number = taken_++;
    lock.unlock();
    std::exception_ptr fault;
    guarded([&] { (*job_)(number); }, fault);
    lock.lock();
    if (fault) fault_ = fault;
    if (++finished_ == jobs_) is_done_.notify_one();
  }
}

void HelperThreads::help() {
  std::unique_lock lock(mutex_);
  while (!is_dismissed_) {
    take_jobs(lock);
    has_news_.wait(lock, [&] { return is_dismissed_ || taken_ < jobs_; });
  }
}

}  // namespace ferrule::detail
