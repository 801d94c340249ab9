#pragma once

namespace ferrule::detail {

// The threads that a parallel region may ask for: those wanted, or one in the child of a fork.
// libgomp's threads do not survive a fork, and it would wait for them for ever.
int usable_threads(int wanted);

}  // namespace ferrule::detail
