#include "backend/sim/followed_array.hpp"

#include <algorithm>
#include <cstring>

namespace ferrule::detail {

FollowedArray::FollowedArray(std::byte* data, std::size_t bytes, bool is_scratch,
                             const Turns& turns)
    : data_(data),
      bytes_(bytes),
      is_scratch_(is_scratch),
      turns_(&turns),
      original_(data, data + (is_scratch ? 0 : bytes)) {}

bool FollowedArray::holds(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(data_) <
         bytes_;
}

void FollowedArray::restore() const { std::ranges::copy(original_, data_); }

void FollowedArray::follow_as_scalar() {
  if (wants_touches && latest_.empty()) latest_ = original_;
}

void FollowedArray::blame(std::size_t offset, std::size_t bytes, std::optional<Index> team) {
  if (!suspect_) suspect_ = Suspect{data_ + offset, bytes, team};
  wants_touches = false;
}

void FollowedArray::touch(const void* element, std::size_t bytes) {
  if (!wants_touches || !holds(element)) return;
  if (marks_.empty()) {
    bytes_per_mark_ = is_scratch_ ? 1 : bytes;
    marks_.resize(bytes_ / bytes_per_mark_ + 1);
  }
  const std::size_t offset = static_cast<const std::byte*>(element) - data_;
  Mark& mark = marks_[offset / bytes_per_mark_];
  if (mark.turn == turns_->current) return;
  if (mark.turn != 0 && mark.turn < turns_->item_start && !is_scratch_) mark.is_shared_by_items = 1;
  if (turns_->actor.member != Actor::plain_item) {
    const bool is_first = mark.turn < turns_->phase_start;
    mark.is_shared_by_members = !is_first || turns_->actor.member == Actor::whole_team;
    if (is_first) {
      indexed_.push_back({offset, bytes, saved_.size()});
      saved_.insert(saved_.end(), data_ + offset, data_ + offset + bytes);
    }
  }
  mark.turn = turns_->current;
}

void FollowedArray::end_actor() {
  if (latest_.empty() || !wants_touches || std::memcmp(latest_.data(), data_, bytes_) == 0) return;
  latest_.assign(data_, data_ + bytes_);
  const Actor& actor = turns_->actor;
  if (actor.may_overlap(last_writer_.value_or(actor))) blame(0, bytes_, std::nullopt);
  last_writer_ = actor;
}

void FollowedArray::end_phase() {
  for (const Indexed& element : indexed_) {
    if (marks_[element.offset / bytes_per_mark_].is_shared_by_members != 0 &&
        std::memcmp(&saved_[element.saved_at], data_ + element.offset, element.bytes) != 0) {
      blame(element.offset, element.bytes, turns_->actor.item);
    }
  }
  indexed_.clear();
  saved_.clear();
}

void FollowedArray::end_items() {
  for (std::size_t k = 0; wants_touches && k + 1 < marks_.size(); ++k) {
    const std::size_t offset = k * bytes_per_mark_;
    if (marks_[k].is_shared_by_items != 0 &&
        std::memcmp(&original_[offset], data_ + offset, bytes_per_mark_) != 0) {
      blame(offset, bytes_per_mark_, std::nullopt);
    }
  }
  wants_touches = false;
}

}  // namespace ferrule::detail
