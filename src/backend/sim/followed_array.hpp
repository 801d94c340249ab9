#pragma once

#include <cstdint>
#include <ferrule/portable/detail/checker.hpp>
#include <optional>
#include <vector>

#include "backend/sim/race_trial.hpp"

namespace ferrule::detail {

// Numbers a launch's actors from 1, in the order in which they run.
struct Turns {
  static constexpr std::uint32_t most = (1U << 30) - 1;

  Actor actor;
  std::uint32_t current = 0;
  std::uint32_t item_start = 0;
  std::uint32_t phase_start = 0;
};

// Notes who indexes each element of memory that a launch may write, to find one suspect.
class FollowedArray final : public Watch {
 public:
  // Scratch belongs to one team at a time, and has elements of any size.
  FollowedArray(std::byte* data, std::size_t bytes, bool is_scratch, const Turns& turns);

  bool holds(const void* address) const;
  // Its elements are not indexed, so it is compared after each actor.
  void follow_as_scalar();
  void touch(const void* element, std::size_t bytes) override;

  void end_actor();
  void end_phase();
  void end_items();

  const std::optional<Suspect>& suspect() const { return suspect_; }
  // The suspect's number among elements of its size.
  Index suspect_position() const { return (suspect_->element - data_) / suspect_->bytes; }
  bool is_scalar() const { return !latest_.empty(); }
  // Puts back what the memory held before the launch.
  void restore() const;

 private:
  struct Mark {
    std::uint32_t turn : 30;  // the latest that indexed the element
    std::uint32_t is_shared_by_items : 1;
    std::uint32_t is_shared_by_members : 1;
  };

  // An element, as it was when the current phase first indexed it.
  struct Indexed {
    std::size_t offset;
    std::size_t bytes;
    std::size_t saved_at;
  };

  void blame(std::size_t offset, std::size_t bytes, std::optional<Index> team);

  std::byte* data_;
  std::size_t bytes_;
  bool is_scratch_;
  const Turns* turns_;
  std::vector<std::byte> original_;
  std::size_t bytes_per_mark_ = 0;
  std::vector<Mark> marks_;
  std::vector<Indexed> indexed_;
  std::vector<std::byte> saved_;
  std::vector<std::byte> latest_;  // a scalar's value
  std::optional<Actor> last_writer_;
  std::optional<Suspect> suspect_;
};

}  // namespace ferrule::detail
