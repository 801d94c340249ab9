#pragma once

// How the teams of a grid wait for each other and add up their terms, on NVIDIA's GPUs. One
// wavefront runs this code while all else waits, so each instruction counts.

#include <ferrule/parallel/team.hpp>
#include <ferrule/portable/interval.hpp>

#include "runtime/grid_mailbox.hpp"

#if FERRULE_DEVICE_PASS && defined(__NVCC__)
#define FERRULE_HAS_GRID_MEETINGS 1

namespace ferrule::detail {

// Every thread has one, and makes the same calls.
class GridMeetings {
 public:
  __device__ FERRULE_FORCE_INLINE GridMeetings(Team team, GridMailbox* mailbox)
      : mailbox_(mailbox),
        team_(static_cast<unsigned>(team.index())),
        teams_(static_cast<unsigned>(team.count())) {
    // Others may have arrived at the first meeting, but not all.
    if (attends()) arrivals_ = atomic_load(mailbox->arrivals) & ~(GridMailbox::most_teams - 1U);
    if (threadIdx.x < most_tiles) tiles()[threadIdx.x] = {};
    __syncthreads();
  }

  // Between two barriers of the team. Afterwards it sees what all teams wrote before.
  __device__ FERRULE_FORCE_INLINE void meet() {
    if (!attends()) return;
    arrivals_ += GridMailbox::most_teams;
    if (threadIdx.x == 0) {
      asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(&mailbox_->arrivals),
                   "r"(team_ == 0 ? 1 + GridMailbox::most_teams - teams_ : 1)
                   : "memory");
      while (static_cast<int>(acquire_arrivals() - arrivals_) < 0) {
      }
    }
    __syncwarp();
  }

  // See `Grid::sum`.
  template <bool SharesWrites, class Term, class End>
  __device__ FERRULE_FORCE_INLINE void sum(Interval own, const Term& term, const End& end) {
    using Value = decltype(term(own.begin));
    const auto count = static_cast<unsigned>(own.size());
    FERRULE_DO_NOT_UNROLL
    for (unsigned k = threadIdx.x; k - k % wavefront_size < count; k += blockDim.x) {
      const Value total = sum_of_lanes(k < count ? term(own.begin + k) : Value{});
      if (k % wavefront_size == 0) tile<Value>(k / wavefront_size) = WideWords<Value>::from(total);
    }
    __syncthreads();
    if (threadIdx.x < wavefront_size) {
      Value total = sum_of_tiles<Value>(count);
      if (teams_ > 1) total = sum_of_teams<SharesWrites>(total);
      if (threadIdx.x == 0) end(total);
    }
    __syncthreads();
  }

  // The last call. It clears the team's words, once no other can be reading them.
  __device__ FERRULE_FORCE_INLINE void leave() {
    if (sums_ == 0) return;
    meet();
    for (auto& of_sum : mailbox_->words)
      for (auto& pairs : of_sum) pairs[own_slot()][0] = pairs[own_slot()][1] = 0;
  }

 private:
  static constexpr int most_tiles = 2 * max_wavefronts;
  static constexpr int most_teams_per_lane = GridMailbox::most_teams / wavefront_size;

  // A wavefront's sum. Those that have no terms stay zero, so that the tree needs no branch.
  struct alignas(GridMailbox::most_value_bytes) Tile {
    unsigned long long word[GridMailbox::most_value_bytes / 8];
  };

  __device__ FERRULE_FORCE_INLINE static Tile* tiles() {
    __shared__ Tile values[most_tiles];
    return values;
  }

  template <class Value>
  __device__ FERRULE_FORCE_INLINE static WideWords<Value>& tile(unsigned k) {
    static_assert(sizeof(Value) <= sizeof(Tile));
    return reinterpret_cast<WideWords<Value>&>(tiles()[k]);
  }

  __device__ FERRULE_FORCE_INLINE bool attends() const {
    return teams_ > 1 && threadIdx.x < wavefront_size;
  }

  // A lane reads the values of so many neighbouring teams, and the lanes read side by side.
  __device__ FERRULE_FORCE_INLINE unsigned teams_per_lane() const {
    return teams_ > wavefront_size ? most_teams_per_lane : 1;
  }
  __device__ FERRULE_FORCE_INLINE unsigned own_slot() const {
    if (teams_per_lane() == 1) return team_;
    return team_ % most_teams_per_lane * wavefront_size + team_ / most_teams_per_lane;
  }

  __device__ FERRULE_FORCE_INLINE unsigned acquire_arrivals() const {
    unsigned seen = 0;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                 : "=r"(seen)
                 : "l"(&mailbox_->arrivals)
                 : "memory");
    return seen;
  }

  template <class Value>
  __device__ FERRULE_FORCE_INLINE static Value sum_of_lanes(const Value& own) {
    Value terms[1] = {own};
    return join_tile<true>(terms, wavefront_size, Plus{});
  }

  template <class Value>
  __device__ FERRULE_FORCE_INLINE static Value sum_of_tiles(unsigned terms) {
    const auto pair = [](unsigned k) {
      return tile<Value>(k).value() + tile<Value>(k + 1).value();
    };
    const auto eight = [&](unsigned k) {
      return (pair(k) + pair(k + 2)) + (pair(k + 4) + pair(k + 6));
    };
    Value total = eight(0);
    if (terms > 8 * wavefront_size) total = total + eight(8);
    return total;
  }

  // Every team reads all values, which saves the trip that would bring it the total. Their tags
  // save the one to a counter.
  template <bool SharesWrites, class Value>
  __device__ FERRULE_FORCE_INLINE Value sum_of_teams(const Value& own) {
    ++sums_;
    if (SharesWrites) asm volatile("fence.acq_rel.gpu;" ::: "memory");
    if (threadIdx.x == 0) send(WideWords<Value>::from(own));
    WideWords<Value> got[most_teams_per_lane] = {};
    while (__all_sync(~0U, receive(got)) == 0) {
    }
    if (SharesWrites) acquire_arrivals();
    static_assert(most_teams_per_lane == 4);
    return sum_of_lanes((got[0].value() + got[1].value()) + (got[2].value() + got[3].value()));
  }

  template <class Words>
  __device__ FERRULE_FORCE_INLINE void send(const Words& value) const {
    const TaggedWord tag = TaggedWord{sums_} << 32;
    FERRULE_UNROLL
    for (int k = 0; k < Words::count; ++k) {
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(
                       mailbox_->words[sums_ % 2][k][own_slot()]),
                   "l"(tag | (value.word[k] & UINT32_MAX)), "l"(tag | value.word[k] >> 32)
                   : "memory");
    }
  }

  // Returns whether all of this lane's have arrived. Those of no team are zero.
  template <class Words>
  __device__ FERRULE_FORCE_INLINE bool receive(Words (&values)[most_teams_per_lane]) const {
    constexpr int pairs = most_teams_per_lane * Words::count;
    TaggedWord low[pairs];
    TaggedWord high[pairs];
    FERRULE_UNROLL
    for (int k = 0; k < pairs; ++k) {
      const unsigned row = k / Words::count;
      low[k] = high[k] = TaggedWord{sums_} << 32;
      if (row >= teams_per_lane() || teams_per_lane() * threadIdx.x + row >= teams_) continue;
      asm volatile(
          "ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
          : "=l"(low[k]), "=l"(high[k])
          : "l"(mailbox_->words[sums_ % 2][k % Words::count][row * wavefront_size + threadIdx.x])
          : "memory");
    }
    bool is_whole = true;
    FERRULE_UNROLL
    for (int k = 0; k < pairs; ++k) {
      is_whole &= (low[k] >> 32 == sums_) & (high[k] >> 32 == sums_);
      values[k / Words::count].word[k % Words::count] = (low[k] & UINT32_MAX) | high[k] << 32;
    }
    return is_whole;
  }

  GridMailbox* mailbox_;
  unsigned team_;
  unsigned teams_;
  unsigned arrivals_ = 0;  // at the end of the latest meeting
  unsigned sums_ = 0;      // that have gone through the mailbox
};

}  // namespace ferrule::detail

#else
#define FERRULE_HAS_GRID_MEETINGS 0

namespace ferrule::detail {

// On other devices a grid is one team.
struct GridMeetings {
  FERRULE_INLINE GridMeetings(Team /*team*/, GridMailbox* /*mailbox*/) {}
  FERRULE_INLINE void meet() {}
  FERRULE_INLINE void leave() {}
};

}  // namespace ferrule::detail
#endif
