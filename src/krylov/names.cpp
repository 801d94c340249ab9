#include <array>
#include <ferrule/krylov/method.hpp>

namespace ferrule {

const char* to_string(Method method) {
  constexpr std::array names{"auto", "cg", "minres", "bicgstab", "gmres", "refinement"};
  return names.at(static_cast<std::size_t>(method));
}

const char* to_string(Reason reason) {
  constexpr std::array names{"converged",  "iteration-limit", "stagnation",
                             "divergence", "breakdown",       "indefinite",
                             "not-finite", "inconsistent",    "stopped"};
  return names.at(static_cast<std::size_t>(reason));
}

}  // namespace ferrule
