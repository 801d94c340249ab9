#pragma once

#include <ferrule/runtime/error.hpp>

namespace ferrule::detail {

// What the analysis throws when it has found that a factorisation would pass a limit.
class TooCostly : public OutOfMemory {
 public:
  TooCostly(const std::string& message, double flops_needed)
      : OutOfMemory(message), flops(flops_needed) {}

  double flops;  // infinite if it is memory that lacks
};

}  // namespace ferrule::detail
