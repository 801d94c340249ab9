#include "backend/sim/checked_run.hpp"

#include <bit>
#include <cstring>
#include <map>

#include "backend/cpu/item_names.hpp"
#include "backend/sim/host_pointers.hpp"
#include "backend/sim/launch_checker.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr Index chunks_wanted = 8;
// A trial costs milliseconds, so a kernel that it has cleared this often is left alone.
constexpr int most_trials = 3;
// Following an array takes a copy of it, and four bytes for each element.
constexpr std::size_t most_followed_bytes = std::size_t{256} << 20;

// What is known of one kernel.
struct History {
  static constexpr int scratch = -1;

  int pointer_trials = 0;
  std::map<int, int> race_trials;  // by the array's position
  std::uint64_t sparse_launches = 0;
};

History& history_of(const CpuTask& task) {
  static auto* const histories = new std::map<const KernelCost*, History>;
  return (*histories)[&task.cost()];
}

// A few items in large arrays would cost far more to follow than to run, so such launches are
// followed ever more rarely.
bool is_worth_following(const CpuTask& task, const Submission& submission, History& history) {
  constexpr std::size_t bytes_per_item = 4096;
  constexpr std::size_t few_items = 16;
  if (task.size() < (submission.info.members > 0 ? 1 : 2)) return false;
  std::size_t bytes = 0;
  for (const Region& region : submission.written) bytes += region.bytes;
  if (bytes > most_followed_bytes) return false;
  return bytes / bytes_per_item <= task.size() + few_items ||
         std::has_single_bit(++history.sparse_launches);
}

std::string describe(const Race& race, const FollowedArray& array, int position,
                     const LaunchInfo& info) {
  const std::string memory =
      position == History::scratch
          ? format_text("byte {} of its scratch",
                        array.suspect_position() * static_cast<Index>(array.suspect()->bytes))
      : array.is_scalar()
          ? format_text("the scalar that is array {}", position + 1)
          : format_text("element {} of array {}", array.suspect_position(), position + 1);
  const auto [first, second] = race;
  if (first == second)
    return format_text("every member of the team would update {}; use team.once", memory);
  const std::string actors =
      first.item == second.item
          ? format_text("items {} and {} of a team's loop", smaller(first.member, second.member),
                        larger(first.member, second.member))
          : format_text("{} {} and {}", info.members > 0 ? "teams" : "items",
                        indices_of(info, smaller(first.item, second.item)),
                        indices_of(info, larger(first.item, second.item)));
  return format_text("{} race on {}: one writes what the other uses", actors, memory);
}

}  // namespace

std::optional<KernelError> run_checked(const CpuTask& task, const Submission& submission,
                                       bool finds_races, std::vector<ValueSlot>& scratch) {
  const LaunchInfo& info = submission.info;
  const auto error_at = [&](Index item, const std::string& message) {
    return KernelError(message + whereabouts(info, item), info.place.file, info.place.line, item);
  };
  for (const Region& region : submission.written) {
    if (region.is_dropped) std::memset(region.data, poison, region.bytes);
  }
  LaunchChecker checker(info.scratch_bytes, finds_races);
  ChunkedRun run(task, submission, chunks_wanted, {Variant::baseline, {&checker}}, scratch);
  const auto run_items = [&] {
    // Backwards, so that a kernel whose items depend on each other goes wrong here too.
    for (Index chunk = run.chunks() - 1; chunk >= 0; --chunk) run.run(chunk);
    checker.end_items();
  };

  History& history = history_of(task);
  if (finds_races && task.size() > 0 && history.pointer_trials < most_trials) {
    if (const auto words = find_host_addresses(task.captures()); !words.empty()) {
      if (const auto item = prove_host_pointer(words, checker.actor(), run_items)) {
        return error_at(*item,
                        "the kernel follows a captured pointer or reference to the host's memory; "
                        "pass an Array, or capture the value");
      }
      ++history.pointer_trials;
    }
  }

  std::map<int, FollowedArray*> followed;
  if (finds_races && is_worth_following(task, submission, history)) {
    for (const Region& region : submission.written)
      followed[region.position] = &checker.follow(region.data, region.bytes);
    if (info.scratch_bytes > 0) followed[History::scratch] = &checker.follow_scratch();
  }
  for (const auto& [position, array] : followed)
    array->wants_touches = history.race_trials[position] < most_trials;

  run_items();
  if (auto failure = run.finish()) return failure;
  for (const auto& [position, array] : followed) {
    if (!array->suspect()) continue;
    const auto race = prove_race(*array->suspect(), [&](void (*tell)(const Actor&)) {
      checker.restart(tell);
      run_items();
    });
    if (race) {
      return error_at(smaller(race->earlier.item, race->later.item),
                      describe(*race, *array, position, info));
    }
    ++history.race_trials[position];
  }
  return std::nullopt;
}

}  // namespace ferrule::detail
