#pragma once

// Runs a kernel that takes a `Team`, with each team as one item of a back end.

#include <ferrule/parallel/team.hpp>
#include <new>

namespace ferrule::detail {

struct AlignedBytes {
  static constexpr std::align_val_t cache_line{64};
  std::byte* data;

  explicit AlignedBytes(Index bytes)
      : data(static_cast<std::byte*>(operator new(bytes, cache_line))) {}
  AlignedBytes(const AlignedBytes&) = delete;
  AlignedBytes& operator=(const AlignedBytes&) = delete;
  ~AlignedBytes() { operator delete(data, cache_line); }
};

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

  // A CPU thread's teams take turns in one scratch.
  template <class Emit, class... Parameters>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index teams, Index& k, const Emit& emit,
                                      Parameters&&... parameters) const {
    if (emit.checker != nullptr) {
      for (; k < teams; ++k) run_checked(*emit.checker, first + k, parameters...);
      return;
    }
    LocalFunction<Kernel> function = HostFunction<Kernel>::of(kernel);
    const AlignedBytes scratch(scratch_bytes);
    for (; k < teams; ++k) {
      TeamState state{first + k, count, scratch.data, scratch_bytes};
      function(Team(state), parameters...);
    }
  }

  // Out of line, so that the vector forms do not take in a copy of the kernel only to drop it.
  template <class... Parameters>
  FERRULE_NO_INLINE void run_checked(Checker& checker, Index team,
                                     Parameters&... parameters) const {
    const auto run = [&](Index index) {
      std::byte* scratch = checker.scratch();
      TeamState state{index, count, scratch, scratch_bytes, &checker, checker.watch(scratch)};
      HostFunction<Kernel>::of(kernel)(Team(state), parameters...);
    };
    checker.run_team(team, Callback::to(run));
  }
};

}  // namespace ferrule::detail
