#pragma once

#include <exception>

namespace ferrule::detail {

// No exception may leave an OpenMP region. Several threads may share the place for it.
template <class Work>
void guarded(const Work& work, std::exception_ptr& failure) noexcept {
  try {
    work();
  } catch (...) {
#pragma omp critical(ferrule_guarded)
    failure = std::current_exception();
  }
}

}  // namespace ferrule::detail
