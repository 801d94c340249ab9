#include "runtime/instruction_set.hpp"

#include "runtime/environment.hpp"

namespace ferrule::detail {

Variant best_variant() {
#if defined(__x86_64__)
  const std::string_view limit = environment_value("FERRULE_SIMD");
  if (limit == "baseline" || !__builtin_cpu_supports("avx2")) return Variant::baseline;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return has_avx512 && limit != "avx2" ? Variant::avx512 : Variant::avx2;
#else
  return Variant::avx2;  // stands for the one vectorised variant
#endif
}

}  // namespace ferrule::detail
