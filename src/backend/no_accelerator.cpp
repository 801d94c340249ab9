#include "runtime/backend.hpp"

namespace ferrule::detail {

const char* accelerator_kind_name() { return ""; }

const Accelerators& accelerators() {
  static const auto* const none = new Accelerators;
  return *none;
}

}  // namespace ferrule::detail
