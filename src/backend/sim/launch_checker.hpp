#pragma once

#include <memory>
#include <vector>

#include "backend/sim/followed_array.hpp"

namespace ferrule::detail {

// Fills memory whose contents are undefined. It reads as NaN in a floating-point array, and as −1
// in an integer one.
inline constexpr int poison = 0xff;

// Runs the teams of one launch on `sim`, and tells the arrays that it follows who is running.
class LaunchChecker final : public Checker {
 public:
  LaunchChecker(Index scratch_bytes, bool checks_variables);

  // Call these before the launch runs. An array starts with `wants_touches` off.
  FollowedArray& follow(void* data, std::size_t bytes);
  FollowedArray& follow_scratch();

  // Call it before a reduction's finish, which runs alone.
  void end_items();

  // For a trial: puts the arrays back, follows none, and tells each actor instead.
  void restart(void (*tell)(const Actor&));
  const Actor& actor() const { return turns_.actor; }

  Watch* watch(const void* data) override;
  void watch_scalar(const void* data) override;
  void enter_item(Index item) override { switch_to({item, 0, Actor::plain_item}); }
  std::byte* scratch() override { return scratch_.get(); }
  void run_team(Index item, Callback team) override;
  void run_members(Index count, Callback member) override;

 private:
  struct Unfollowed final : Watch {
    void touch(const void* /*element*/, std::size_t /*bytes*/) override {}
  };

  void switch_to(const Actor& actor);

  Index scratch_bytes_;
  std::unique_ptr<std::byte, void (*)(void*)> scratch_;
  bool checks_variables_;
  const std::byte* team_frame_ = nullptr;
  std::vector<std::byte> variables_;

  Turns turns_;
  std::vector<std::unique_ptr<FollowedArray>> arrays_;
  bool has_scalars_ = false;
  Unfollowed unfollowed_;
  void (*tell_)(const Actor&) = nullptr;
};

}  // namespace ferrule::detail
