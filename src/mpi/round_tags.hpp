#pragma once

#include <vector>

#include "runtime/process_group.hpp"

namespace ferrule::detail {

// Gives each round a tag that depends on its signature and on all those before it. So messages of
// calls that do not match never meet, and no message grows for that. Tags 0 and 1 stay free.
class RoundTags {
 public:
  using RoundId = ProcessGroup::RoundId;

  RoundTags();

  // Starts again from round zero.
  void restart(Signature history);
  int add(Signature signature);

  RoundId count() const { return count_; }
  Signature history() const { return history_; }
  // False too for a round that is yet to come, or too old to tell.
  bool is_known_to_differ(RoundId round, int tag) const;

 private:
  int largest_tag_;
  RoundId count_ = 0;
  Signature history_;
  std::vector<int> recent_;  // a ring
};

}  // namespace ferrule::detail
