#include "backend/sim/launch_checker.hpp"

#include <cstdlib>
#include <cstring>
#include <ferrule/portable/throw.hpp>

#include "runtime/buffer.hpp"

namespace ferrule::detail {
namespace {

// Copies stack frames, gaps and all, and returns whether the copy changed.
__attribute__((no_sanitize("address"))) bool refresh_copy(const volatile std::byte* frames,
                                                          std::byte* copy, std::size_t bytes) {
  bool has_changed = false;
  for (std::size_t k = 0; k < bytes; ++k) {
    const std::byte now = frames[k];
    has_changed |= now != copy[k];
    copy[k] = now;
  }
  return has_changed;
}

}  // namespace

LaunchChecker::LaunchChecker(Index scratch_bytes, bool checks_variables)
    : scratch_bytes_(scratch_bytes),
      scratch_(
          static_cast<std::byte*>(scratch_bytes > 0 ? allocate_on_host(scratch_bytes) : nullptr),
          std::free),
      checks_variables_(checks_variables) {}

FollowedArray& LaunchChecker::follow(void* data, std::size_t bytes) {
  return *arrays_.emplace_back(
      std::make_unique<FollowedArray>(static_cast<std::byte*>(data), bytes, false, turns_));
}

FollowedArray& LaunchChecker::follow_scratch() {
  return *arrays_.emplace_back(
      std::make_unique<FollowedArray>(scratch_.get(), scratch_bytes_, true, turns_));
}

void LaunchChecker::restart(void (*tell)(const Actor&)) {
  for (const auto& array : arrays_) array->restore();
  arrays_.clear();
  checks_variables_ = false;
  tell_ = tell;
}

Watch* LaunchChecker::watch(const void* data) {
  for (const auto& array : arrays_) {
    if (array->holds(data)) return array.get();
  }
  return &unfollowed_;
}

void LaunchChecker::watch_scalar(const void* data) {
  for (const auto& array : arrays_) {
    if (array->holds(data)) array->follow_as_scalar();
  }
  has_scalars_ = true;
}

void LaunchChecker::switch_to(const Actor& actor) {
  const Actor& ending = turns_.actor;
  const bool is_new_item = actor.item != ending.item;
  const bool is_new_phase = is_new_item || actor.phase != ending.phase;
  if (has_scalars_ || (is_new_phase && ending.member != Actor::plain_item)) {
    for (const auto& array : arrays_) {
      array->end_actor();
      if (is_new_phase) array->end_phase();
    }
  }
  if (turns_.current == Turns::most) {
    for (const auto& array : arrays_) array->end_items();
    turns_.current = 0;
  }
  turns_.actor = actor;
  ++turns_.current;
  if (is_new_item) turns_.item_start = turns_.current;
  if (is_new_phase) turns_.phase_start = turns_.current;
  if (tell_ != nullptr) tell_(actor);
}

void LaunchChecker::end_items() {
  switch_to({});
  for (const auto& array : arrays_) array->end_items();
}

void LaunchChecker::run_team(Index item, Callback team) {
  // In a phase of its own, so that a trial does not take the poison for a race.
  switch_to({item, 0, Actor::plain_item});
  if (scratch_bytes_ > 0) std::memset(scratch_.get(), poison, scratch_bytes_);
  team_frame_ = static_cast<const std::byte*>(__builtin_frame_address(0));
  switch_to({item, 1, Actor::whole_team});
  team(item);
}

// The team's variables lie on the stack, between this call and `run_team`.
void LaunchChecker::run_members(Index count, Callback member) {
  const Actor team = turns_.actor;
  const auto* frames = static_cast<const std::byte*>(__builtin_frame_address(0));
  variables_.resize(checks_variables_ ? larger<Index>(team_frame_ - frames, 0) : 0);
  refresh_copy(frames, variables_.data(), variables_.size());
  // Backwards, so that a loop whose items depend on each other goes wrong here too.
  for (Index k = count - 1; k >= 0; --k) {
    switch_to({team.item, team.phase + 1, k});
    member(k);
  }
  switch_to({team.item, team.phase + 2, Actor::whole_team});
  if (refresh_copy(frames, variables_.data(), variables_.size())) {
    throw ItemFailure(
        "a team's loop changes a variable from outside it, of which each GPU thread has its own; "
        "use scratch or team.sum",
        nullptr, 0);
  }
}

}  // namespace ferrule::detail
