#include "runtime/fork.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace ferrule::detail {
namespace {

thread_local bool parent_had_threads = false;
bool has_lost_threads = false;

bool may_have_threads() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded == 0;
#else
  return true;
#endif
}

bool was_loaded_after_libgomp() {
  Dl_info symbol{};
  void* own = nullptr;
  if (dladdr1(&has_lost_threads, &symbol, &own, RTLD_DL_LINKMAP) == 0) return false;
  for (const link_map* earlier = static_cast<link_map*>(own)->l_prev; earlier != nullptr;
       earlier = earlier->l_prev) {
    if (std::string_view(earlier->l_name).find("libgomp") != std::string_view::npos) return true;
  }
  return false;
}

// Linux has a flag for that, in the seventh field after the program's name.
bool is_forked_without_exec() {
  constexpr unsigned long fork_no_exec = 0x40;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 1; field < 7; ++field) fields >> skipped;
  unsigned long flags = 0;
  fields >> flags;
  return (flags & fork_no_exec) != 0;
}

[[gnu::constructor]] void watch_for_forks() {
  // A module, such as Python's, may be loaded only after the fork.
  has_lost_threads = was_loaded_after_libgomp() && is_forked_without_exec();
  pthread_atfork([] { parent_had_threads = may_have_threads(); }, nullptr,
                 [] { has_lost_threads |= parent_had_threads; });
}

}  // namespace

int usable_threads(int wanted) { return has_lost_threads ? 1 : wanted; }

}  // namespace ferrule::detail
