#include "backend/sim/race_trial.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "backend/sim/trial.hpp"

namespace ferrule::detail {

#if defined(__x86_64__)
namespace {

constexpr std::size_t most_element_bytes = 512;
constexpr int most_accesses = 2048;
constexpr int most_steps = 100'000;
constexpr greg_t single_step_flag = 0x100;

struct Instruction {
  bool is_atomic = false;
  bool reads_its_target = false;  // as `add [memory], 1` does
};

Instruction decode(const std::uint8_t* code) {
  constexpr std::uint8_t lock = 0xf0;
  constexpr std::string_view other_prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3";
  constexpr std::string_view immediate_and_unary =
      "\x80\x81\x83\xc0\xc1\xd0\xd1\xd2\xd3\xf6\xf7\xfe\xff";
  const auto is_among = [](std::string_view list, std::uint8_t byte) {
    return list.find(static_cast<char>(byte)) != list.npos;
  };
  Instruction instruction;
  for (; *code == lock || (*code & 0xf0) == 0x40 || is_among(other_prefixes, *code); ++code)
    instruction.is_atomic |= *code == lock;
  instruction.is_atomic |= (*code & 0xfe) == 0x86;  // xchg needs no prefix
  instruction.reads_its_target =
      (*code < 0x38 && (*code & 6) == 0) || is_among(immediate_and_unary, *code);
  return instruction;
}

// The bytes that an access is known to cover: its first, and for a write up to the last it changed.
struct Touch {
  Actor actor;
  std::size_t begin;
  std::size_t end;
  bool is_write;

  bool operator==(const Touch&) const = default;

  bool races_with(const Touch& earlier) const {
    if (end <= earlier.begin || earlier.end <= begin || !actor.may_overlap(earlier.actor))
      return false;
    // Members that all store one value, and then read it, do no harm.
    return actor == earlier.actor ? is_write && !earlier.is_write : is_write || earlier.is_write;
  }
};

// The child's state, in pages of its own.
struct Stepper {
  Suspect suspect;
  std::byte* pages;
  std::size_t page_bytes;
  Actor actor;
  bool is_armed;
  int steps;

  // The instruction in progress:
  int faults;
  std::size_t offset;
  Instruction instruction;
  std::byte before[most_element_bytes];

  int touch_count;
  Touch touches[most_accesses];

  void protect(int rights) const { mprotect(pages, page_bytes, rights); }

  void add(const Touch& touch) {
    for (int k = 0; k < touch_count; ++k) {
      if (!touch.races_with(touches[k])) continue;
      const Race race{touches[k].actor, actor};
      end_trial(&race);
    }
    if (touch_count > 0 && touches[touch_count - 1] == touch) return;
    if (touch_count == most_accesses) abandon_trial();
    touches[touch_count++] = touch;
  }

  void judge(bool has_written) {
    if (instruction.is_atomic) {
      if (actor.member != Actor::whole_team) abandon_trial();
      const Race race{actor, actor};
      end_trial(&race);
    }
    if (!has_written || instruction.reads_its_target) add({actor, offset, offset + 1, false});
    std::size_t end = suspect.bytes;
    while (end > offset && suspect.element[end - 1] == before[end - 1]) --end;
    if (end > offset) add({actor, offset, end, true});
  }
};

Stepper* stepper = nullptr;

// The first fault allows reads, so a second means that the instruction writes.
void on_fault(int /*signal*/, siginfo_t* info, void* context) {
  const auto* address = static_cast<const std::byte*>(info->si_addr);
  if (address < stepper->pages || address >= stepper->pages + stepper->page_bytes) abandon_trial();
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_EFL] |= single_step_flag;
  stepper->offset = address - stepper->suspect.element;
  if (++stepper->faults > 1) return stepper->protect(PROT_READ | PROT_WRITE);
  stepper->protect(PROT_READ);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  stepper->instruction = decode(reinterpret_cast<const std::uint8_t*>(registers[REG_RIP]));
  std::copy_n(stepper->suspect.element, stepper->suspect.bytes, stepper->before);
}

void on_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~single_step_flag;
  if (stepper->offset < stepper->suspect.bytes) stepper->judge(stepper->faults > 1);
  if (++stepper->steps == most_steps) abandon_trial();
  stepper->faults = 0;
  stepper->protect(PROT_NONE);
}

void on_actor(const Actor& actor) {
  stepper->actor = actor;
  const bool is_wanted =
      actor.item != no_index && stepper->suspect.team.value_or(actor.item) == actor.item;
  if (stepper->is_armed && !is_wanted) abandon_trial();
  if (stepper->is_armed || !is_wanted) return;
  stepper->is_armed = true;
  stepper->protect(PROT_NONE);
}

}  // namespace

std::optional<Race> prove_race(const Suspect& suspect,
                               const std::function<void(void (*)(const Actor&))>& run_items) {
  return run_trial<Race>([&] {
    void* memory =
        mmap(nullptr, sizeof(Stepper), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return;
    stepper = new (memory) Stepper{};
    stepper->suspect = suspect;
    stepper->suspect.bytes = smaller(suspect.bytes, most_element_bytes);
    const std::size_t into_page =
        reinterpret_cast<std::uintptr_t>(suspect.element) % sysconf(_SC_PAGESIZE);
    stepper->pages = suspect.element - into_page;
    stepper->page_bytes = divide_up(into_page + stepper->suspect.bytes, sysconf(_SC_PAGESIZE)) *
                          sysconf(_SC_PAGESIZE);
    handle_in_trial(SIGSEGV, on_fault);
    handle_in_trial(SIGTRAP, on_step);
    run_items(on_actor);
  });
}

#else

std::optional<Race> prove_race(const Suspect& /*suspect*/,
                               const std::function<void(void (*)(const Actor&))>& /*run_items*/) {
  return std::nullopt;
}

#endif

}  // namespace ferrule::detail
