#pragma once

// Runs a kernel that takes a `Team`, with each team as one item of a back end.

#include <ferrule/parallel/team.hpp>
#include <new>

namespace ferrule::detail {

template <class Kernel>
struct OverTeams {
  using RunsTeams = void;
  using VisitsRuns = void;
  using WrapsKernel = void;

  Kernel kernel;
  Index count;
  Index scratch_bytes;

  template <class... Parameters>
  FERRULE_INLINE void operator()(Index index, std::byte* scratch,
                                 Parameters&&... parameters) const {
    TeamState state{index, count, scratch, scratch_bytes};
    must_be_marked_for_device(kernel, Team(state), parameters...);
  }

  template <class Emit, class... Parameters>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index teams, Index& k, const Emit& emit,
                                      Parameters&&... parameters) const {
    LocalFunction<Kernel> function = HostFunction<Kernel>::of(kernel);
    run_teams(function, first, teams, k, emit.checker, parameters...);
  }

  // A CPU thread's teams take turns in one scratch.
  template <class Function, class... Parameters>
  FERRULE_FORCE_INLINE void run_teams(const Function& function, Index first, Index teams, Index& k,
                                      Checker* checker, Parameters&... parameters) const {
    const auto run = [&](Index index, std::byte* scratch, Watch* watch) {
      TeamState state{index, count, scratch, scratch_bytes, checker, watch};
      function(Team(state), parameters...);
    };
    if (checker != nullptr) {
      std::byte* scratch = checker->scratch();
      const auto team = [&](Index index) { run(index, scratch, checker->watch(scratch)); };
      for (; k < teams; ++k) checker->run_team(first + k, Callback::to(team));
      return;
    }
    constexpr std::align_val_t cache_line{64};
    const auto release = [](void* data) { operator delete(data, cache_line); };
    const std::unique_ptr<void, decltype(release)> scratch(operator new(scratch_bytes, cache_line),
                                                           release);
    for (; k < teams; ++k) run(first + k, static_cast<std::byte*>(scratch.get()), nullptr);
  }
};

}  // namespace ferrule::detail
