#include "precond/kind.hpp"

namespace ferrule::detail {

// A position here is a value of `Precond`, so a new kind goes last. It needs no enumerator.
#define FERRULE_PRECONDITIONERS(KIND) \
  KIND(automatic)                     \
  KIND(none)                          \
  KIND(jacobi)                        \
  KIND(block_jacobi)                  \
  KIND(chebyshev)                     \
  KIND(amg)                           \
  KIND(user)                          \
  KIND(direct)                        \
  KIND(ilu)                           \
  KIND(schur)                         \
  KIND(ams)                           \
  /* end of the list */

#define DECLARE(name) PreconditionerKind name##_kind();
FERRULE_PRECONDITIONERS(DECLARE)

PreconditionerKind automatic_kind() { return {"auto"}; }
PreconditionerKind none_kind() { return {"none"}; }
PreconditionerKind user_kind() { return {"user"}; }

// Never destroyed, since another thread may still be solving when the program exits.
const std::vector<PreconditionerKind>& preconditioner_kinds() {
#define MAKE(name) name##_kind(),
  static const auto* const kinds = new std::vector{FERRULE_PRECONDITIONERS(MAKE)};
  return *kinds;
}

OptionList PreconditionerKind::options_from(const OptionMap& settings) const {
  OptionList list = list_options ? list_options(nullptr) : OptionList();
  for (const auto& [key, value] : settings) {
    if (const Option* option = list.find(standard_form(key))) option->set(value);
  }
  return list;
}

}  // namespace ferrule::detail
