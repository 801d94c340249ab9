#pragma once

// Lets OpenMP code on a GPU, at any depth of calls, find its context and its work item.

#include <omp.h>

#include <ferrule/portable/detail/failure_record.hpp>

#pragma omp begin declare target
namespace ferrule::detail {

struct ThreadScope {
  FailureRecord* record;
  Index item;
};

// Address space 3 is the memory that a team shares, for both vendors.
[[clang::loader_uninitialized, gnu::weak]] ThreadScope
    __attribute__((address_space(3))) thread_scopes[threads_per_block];

FERRULE_FORCE_INLINE void enter_item(FailureRecord* record, Index item) {
  thread_scopes[omp_get_thread_num()].record = record;
  thread_scopes[omp_get_thread_num()].item = item;
}

[[noreturn]] inline void fail_device_thread(const char* message, const char* file, int line) {
  const int thread = omp_get_thread_num();
  record_failure(*thread_scopes[thread].record, 1, thread_scopes[thread].item, message, file, line);
  end_device_thread();
}

}  // namespace ferrule::detail
#pragma omp end declare target
