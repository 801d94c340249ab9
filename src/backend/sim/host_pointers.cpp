#include "backend/sim/host_pointers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

#include "backend/sim/trial.hpp"

namespace ferrule::detail {
namespace {

using Address = std::uintptr_t;
using Ranges = std::map<Address, Address>;  // from the first address to the one past the last

struct Reachable {
  std::mutex mutex;
  Ranges allocated;
  Ranges wrapped;  // it is never known when the user frees these
};

Reachable& reachable() {
  static auto* const memory = new Reachable;
  return *memory;
}

bool holds(const Ranges& ranges, Address address) {
  const auto after = ranges.upper_bound(address);
  return after != ranges.begin() && address <= std::prev(after)->second;
}

Address word_at(const std::byte* place) {
  Address word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

bool is_mapped(Address address) {
  static const auto page = static_cast<Address>(sysconf(_SC_PAGESIZE));
  unsigned char is_resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return mincore(reinterpret_cast<void*>(address - address % page), 1, &is_resident) == 0;
}

// A vendor's managed and pinned memory is shared, or belongs to a device's file.
bool is_ordinary_memory(Address address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    Address begin = 0;
    Address end = 0;
    char dash = 0;
    std::string mode;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> mode;
    if (address >= begin && address < end)
      return mode.starts_with('r') && mode.ends_with('p') && line.find(" /dev/") == line.npos;
  }
  return false;
}

// Set in the child.
constexpr std::size_t trap_bytes = std::size_t{1} << 32;
char* trap = nullptr;
const Actor* running = nullptr;

void on_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const auto offset = reinterpret_cast<Address>(info->si_addr) - reinterpret_cast<Address>(trap);
  if (offset < trap_bytes) end_trial(&running->item);
  abandon_trial();
}

}  // namespace

void note_device_memory(const void* data, std::size_t bytes) {
  const std::scoped_lock lock(reachable().mutex);
  reachable().allocated[reinterpret_cast<Address>(data)] = reinterpret_cast<Address>(data) + bytes;
}

void forget_device_memory(const void* data) {
  const std::scoped_lock lock(reachable().mutex);
  reachable().allocated.erase(reinterpret_cast<Address>(data));
}

void note_wrapped_memory(const void* data, std::size_t bytes) {
  const std::scoped_lock lock(reachable().mutex);
  Ranges& ranges = reachable().wrapped;
  auto begin = reinterpret_cast<Address>(data);
  Address end = begin + bytes;
  for (auto after = ranges.upper_bound(end);
       after != ranges.begin() && std::prev(after)->second >= begin;) {
    begin = smaller(begin, std::prev(after)->first);
    end = larger(end, std::prev(after)->second);
    ranges.erase(std::prev(after));
  }
  ranges[begin] = end;
}

std::vector<const std::byte*> find_host_addresses(std::span<const std::byte> captures) {
  // Below the first are sizes and indices, and above the second floating-point numbers.
  constexpr Address lowest = Address{1} << 40;
  constexpr Address highest = Address{1} << 48;
  std::vector<const std::byte*> words;
  for (std::size_t at = 0; at + sizeof(Address) <= captures.size(); at += sizeof(Address)) {
    const Address address = word_at(&captures[at]);
    if (address < lowest || address >= highest) continue;
    const std::scoped_lock lock(reachable().mutex);
    if (holds(reachable().allocated, address) || holds(reachable().wrapped, address)) continue;
    if (is_mapped(address)) words.push_back(&captures[at]);
  }
  return words;
}

std::optional<Index> prove_host_pointer(const std::vector<const std::byte*>& words,
                                        const Actor& actor,
                                        const std::function<void()>& run_items) {
  return run_trial<Index>([&] {
    void* memory =
        mmap(nullptr, trap_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) return;
    trap = static_cast<char*>(memory);
    running = &actor;
    for (const std::byte* word : words) {
      if (!is_ordinary_memory(word_at(word))) continue;
      // The low bits stay, so that two pointers into one array keep their distance.
      const char* moved = trap + trap_bytes / 4 + word_at(word) % (trap_bytes / 4);
      std::memcpy(const_cast<std::byte*>(word), static_cast<const void*>(&moved), sizeof moved);
    }
    handle_in_trial(SIGSEGV, on_fault);
    run_items();
  });
}

}  // namespace ferrule::detail
