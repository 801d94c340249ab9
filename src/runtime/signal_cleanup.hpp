#pragma once

#include <string>

namespace ferrule::detail {

// While this lives, a signal that ends the process first removes the file. Signals that the
// program handles or ignores are left to it.
class SignalCleanup {
 public:
  explicit SignalCleanup(const std::string& path);
  SignalCleanup(const SignalCleanup&) = delete;
  SignalCleanup& operator=(const SignalCleanup&) = delete;
  ~SignalCleanup();

  struct Slot;

 private:
  Slot* slot_;
};

}  // namespace ferrule::detail
