#include "runtime/library_copy.hpp"

#include "runtime/backend.hpp"

namespace ferrule::detail {

const void* LibraryCopy::this_one() { return &host_backend(); }

void LibraryCopy::refuse(const char* object) {
  throw UsageError(
      std::string(object) +
      " was made by another copy of Ferrule in this process. Libraries that share its "
      "objects need Ferrule as a shared library: build it with -DFERRULE_BUILD_SHARED=ON");
}

}  // namespace ferrule::detail
