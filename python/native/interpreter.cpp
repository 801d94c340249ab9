#include "interpreter.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace native {
namespace {

using Clock = std::chrono::steady_clock;

// The threads that run Ferrule's work without the GIL.
std::atomic<int> working_threads{0};
thread_local bool is_working = false;

// Returns what the thread was before.
bool set_working(bool value) {
  const bool before = std::exchange(is_working, value);
  if (before != value) working_threads += value ? 1 : -1;
  return before;
}

// `enter` calls Python's C functions and throws nothing, so only the thread's end unwinds it. Were
// this inlined into a destructor, the unwinding could abort before it came to the guard.
template <class Enter>
[[gnu::noinline]] void sleep_if_ended(const Enter& enter) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      if (has_returned) return;
      for (;;) pause();
    }
  } guard;
  enter();
  guard.has_returned = true;
}

}  // namespace

bool is_forked() {
  static const pid_t first_user = getpid();
  return getpid() != first_user;
}

WithoutGil::WithoutGil() {
  set_working(true);
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  set_working(false);
  sleep_if_ended([this] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() : was_working_(set_working(false)) {
  sleep_if_ended([this] { state_ = PyGILState_Ensure(); });
}

WithGil::~WithGil() {
  set_working(was_working_);
  PyGILState_Release(state_);
}

nb::object call(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  sleep_if_ended([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::shared_ptr<nb::object> hold(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* unused) {
            const WithGil gil;
            sleep_if_ended([unused] { Py_DecRef(unused->release().ptr()); });
            delete unused;
          }};
}

void check_signals() {
  thread_local Clock::time_point next_check;
  if (Clock::now() < next_check) return;
  const WithGil gil;
  next_check = Clock::now() + std::chrono::milliseconds(100);
  int status = 0;
  sleep_if_ended([&] { status = PyErr_CheckSignals(); });
  if (status != 0) throw nb::python_error();
}

void wait_for_threads_at_exit() {
  // By then no thread can take the GIL, so each stops at its next check for signals. The limit is
  // for one that never gets there, such as the reader of a silent pipe.
  Py_AtExit([] {
    const Clock::time_point limit = Clock::now() + std::chrono::seconds(5);
    while (working_threads > 0 && !is_forked() && Clock::now() < limit) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
}

}  // namespace native
