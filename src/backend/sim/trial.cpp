#include "backend/sim/trial.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace ferrule::detail {
namespace {

constexpr unsigned most_seconds = 10;
constexpr std::size_t signal_stack_bytes = std::size_t{1} << 18;

// Set in the child. The byte after the finding says that there is one.
char* shared_finding = nullptr;
std::size_t finding_bytes = 0;

// Nothing that the child does may show: no output, no core file, and none of the user's handlers.
void isolate() {
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  for (int number = 1; number < SIGRTMIN; ++number) (void)std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  alarm(most_seconds);
  const stack_t stack{
      mmap(nullptr, signal_stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      0, signal_stack_bytes};
  sigaltstack(&stack, nullptr);
}

}  // namespace

bool run_trial(const std::function<void()>& body, void* finding, std::size_t bytes) {
  void* page = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const pid_t child = fork();
  if (child == 0) {
    shared_finding = static_cast<char*>(page);
    finding_bytes = bytes;
    isolate();
    try {
      body();
    } catch (...) {
      abandon_trial();
    }
    abandon_trial();
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  const bool has_found = static_cast<char*>(page)[bytes] != 0;
  if (has_found) std::memcpy(finding, page, bytes);
  munmap(page, bytes + 1);
  return has_found;
}

void end_trial(const void* finding) {
  std::memcpy(shared_finding, finding, finding_bytes);
  shared_finding[finding_bytes] = 1;
  abandon_trial();
}

void abandon_trial() { _exit(0); }

void handle_in_trial(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

}  // namespace ferrule::detail
