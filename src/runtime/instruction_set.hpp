#pragma once

#include <ferrule/runtime/detail/cpu_task.hpp>

namespace ferrule::detail {

// The widest that this processor has. FERRULE_SIMD can hold the choice down, to compare them.
Variant best_variant();

}  // namespace ferrule::detail
