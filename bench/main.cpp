// ferrule_bench [GROUP]... times Ferrule and its peers in one process, on the same data.

#include <algorithm>
#include <cstdio>

#include "harness.hpp"

namespace {

struct Group {
  std::string_view name;
  void (*run)();
  bool needs_gpu;
};

constexpr Group groups[] = {
#ifdef FERRULE_WITH_CUDA
    // First, since it measures the card's peak memory.
    {"amg", bench::compare_multigrid_on_gpu, true},
    {"reductions", bench::compare_reductions, true},
    {"kernels", bench::compare_kernels, true},
    {"primitives", bench::compare_primitives, true},
    {"simulations", bench::compare_simulations_on_gpu, true},
    {"products", bench::compare_products, true},
    {"cg", bench::compare_cg, true},
    {"krylov", bench::compare_krylov, true},
    {"solves", bench::compare_whole_solves, true},
    {"scale", bench::compare_scale, true},
#endif
    {"core", bench::compare_one_core, false},
    {"core-products", bench::compare_products_on_one_core, false},
    {"core-kernels", bench::compare_kernels_on_one_core, false},
    {"core-simulations", bench::compare_simulations_on_one_core, false},
    {"cores", bench::compare_all_cores, false},
    {"crowded", bench::compare_crowded_cores, false},
    {"core-amg", bench::compare_multigrid_on_host, false},
#ifdef FERRULE_BENCHMARK_MPI
    {"ranks", bench::compare_ranks, false},
    {"ranks-amg", bench::compare_multigrid_on_ranks, false},
#endif
    {"reading", bench::compare_reading, false}};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> chosen(argv + 1, argv + argc);
  for (const std::string_view name : chosen) {
    if (std::ranges::count(groups, name, &Group::name) > 0) continue;
    std::printf("the groups are:");
    for (const Group& group : groups) std::printf(" %s", std::string(group.name).c_str());
    std::puts("");
    return 2;
  }
  const bool has_gpu = ferrule::Device::all().front().kind() == ferrule::DeviceKind::cuda;
  for (const Group& group : groups) {
    if (!chosen.empty() && std::ranges::count(chosen, group.name) == 0) continue;
    if (has_gpu || !group.needs_gpu) {
      group.run();
    } else {
      std::printf("%s: skipped, as there is no GPU\n", std::string(group.name).c_str());
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
