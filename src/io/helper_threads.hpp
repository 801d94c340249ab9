#pragma once

#include <condition_variable>
#include <exception>
#include <ferrule/portable/index.hpp>
#include <functional>
#include <mutex>

namespace ferrule::detail {

// Threads that take jobs from the one that leads them. Nobody waits for a thread that has no job,
// and waiting threads sleep. At OpenMP's barriers, all would spin until one that has lost its core
// to another process had got it back.
class HelperThreads {
 public:
  // Calls lead(helpers) on this thread, which counts as one of them.
  static void run(int threads, const std::function<void(HelperThreads&)>& lead);

  // Each thread takes the next job that is left. It returns an exception of one of them, if any
  // threw.
  std::exception_ptr share_out(Index jobs, const std::function<void(Index)>& job);

 private:
  void take_jobs(std::unique_lock<std::mutex>& lock);
  void help();

  std::mutex mutex_;
  std::condition_variable has_news_;
  std::condition_variable is_done_;
  const std::function<void(Index)>* job_ = nullptr;
  Index jobs_ = 0;
  Index taken_ = 0;
  Index finished_ = 0;
  std::exception_ptr fault_;
  bool is_dismissed_ = false;
};

}  // namespace ferrule::detail
