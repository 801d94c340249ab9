#pragma once

// What the back ends' forms of `copy_if` share.

#include <ferrule/portable/throw.hpp>

namespace ferrule::detail {

struct Selection {
  bool appends;   // after as many elements as the count says
  bool must_fit;  // otherwise it counts what it has no room for
};

[[noreturn]] FERRULE_INLINE void fail_to_fit() {
  FERRULE_THROW("the elements that are kept do not fit in their array");
}

FERRULE_INLINE void end_selection(Selection how, Index end, Index room, Index& count) {
  if (how.must_fit && end > room) fail_to_fit();
  count = end;
}

}  // namespace ferrule::detail
