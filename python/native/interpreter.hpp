#pragma once

// Leaves the Python interpreter for Ferrule's work, and goes back into it for callbacks.
//
// While Python shuts down, it ends a daemon thread that asks for the GIL by unwinding its stack,
// which C++ frames turn into an abort. Such a thread sleeps here until the process ends.

#include <nanobind/nanobind.h>

#include <memory>

namespace native {

namespace nb = nanobind;

// Threads and GPU contexts do not survive a fork. The first call of the process that asks is noted.
bool is_forked();

class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

// The thread may hold the GIL already.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  bool was_working_;
  PyGILState_STATE state_{};
};

// Returns function(*arguments). It needs the GIL.
nb::object call(nb::handle function, const nb::tuple& arguments);

// A Python object that C++ may copy and drop without the GIL.
std::shared_ptr<nb::object> hold(nb::object object);

// Throws what a signal's handler raises, such as KeyboardInterrupt. It needs no GIL, and takes it
// only a few times a second.
void check_signals();

// Makes Python's exit wait a little for daemon threads to leave Ferrule's work, so that a GPU's
// runtime does not end under them.
void wait_for_threads_at_exit();

}  // namespace native
