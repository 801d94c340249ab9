#include "runtime/signal_cleanup.hpp"

#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>

namespace ferrule::detail {

// Slots are reused and never freed, since a handler may walk them at any time.
struct SignalCleanup::Slot {
  Slot* next;
  std::atomic<pid_t> owner = 0;  // zero if free; a forked child leaves its parent's files alone
  char path[PATH_MAX] = {};
};

namespace {

using Slot = SignalCleanup::Slot;

std::mutex slots_mutex;
std::atomic<Slot*> first_slot = nullptr;
int slots_in_use = 0;

void remove_files_and_end(int signal) {
  for (const Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    if (slot->owner == getpid()) unlink(slot->path);
  }
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
}

void replace_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

SignalCleanup::SignalCleanup(const std::string& path) {
  const std::scoped_lock lock(slots_mutex);
  slot_ = first_slot;
  while (slot_ != nullptr && slot_->owner != 0) slot_ = slot_->next;
  if (slot_ == nullptr) first_slot = slot_ = new Slot{first_slot};
  slot_->path[path.copy(slot_->path, PATH_MAX - 1)] = '\0';
  slot_->owner = getpid();
  if (slots_in_use++ == 0) replace_handlers(SIG_DFL, remove_files_and_end);
}

SignalCleanup::~SignalCleanup() {
  const std::scoped_lock lock(slots_mutex);
  slot_->owner = 0;
  if (--slots_in_use == 0) replace_handlers(remove_files_and_end, SIG_DFL);
}

}  // namespace ferrule::detail
