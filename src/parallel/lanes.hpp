#pragma once

// Kernels whose items are rows. A GPU gives each row a few lanes of a wavefront, which then read
// neighbouring entries. Every other device gives it one, and runs the same code as plain loops.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/portable/thread.hpp>

namespace ferrule::detail {

// The lanes of one row. Those of all rows in a wavefront must make the same calls of the
// *collective* functions, so a loop that has such a call goes on while `in_any_row` says so.
class Lanes {
 public:
  static constexpr int most = 32;
  static constexpr bool are_parallel = FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER;

  // Lanes that only fill up a wavefront are numbered past every entry.
  FERRULE_INLINE Lanes(int count, bool is_padding) : count_(count), is_padding_(is_padding) {}

  FERRULE_INLINE int count() const { return are_parallel ? count_ : 1; }
  FERRULE_INLINE std::uint32_t own() const {
    return !are_parallel ? 0 : is_padding_ ? 1U << 31 : thread() & (count_ - 1);
  }
  FERRULE_INLINE bool is_first() const { return own() == 0; }
  // Of the first lane's thread, within its block.
  FERRULE_INLINE int first_thread() const { return thread() & -count(); }

  // Calls body(k) for this lane's share of the interval.
  template <class Body>
  FERRULE_INLINE void for_each(Index begin, Index end, const Body& body) const {
    for (Index k = begin + own(); k < end; k += count()) body(k);
  }

  // The rest are collective.

  FERRULE_INLINE static bool in_any_row(bool holds) { return votes(holds) != 0; }

  // What a lane wrote before this, the others see after it.
  FERRULE_INLINE static void meet() {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
    __syncwarp();
#elif FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
    __builtin_amdgcn_wave_barrier();
#endif
  }

  template <class Value>
  FERRULE_INLINE Value from([[maybe_unused]] int lane, const Value& value) const {
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
    return from_lane(value, first_thread() + lane);
#else
    return value;
#endif
  }

  // For an operator whose order does not matter.
  template <class Value, class Combine>
  FERRULE_INLINE Value join(Value value, const Combine& combine) const {
    for (int distance = 1; distance < count(); distance *= 2)
      value = combine(value, from((thread() & (count() - 1)) ^ distance, value));
    return value;
  }

  // Numbers the lanes for which something holds, from `next` on, and moves that past them.
  template <class Integer>
  FERRULE_INLINE Integer number_if(bool holds, Integer& next) const {
    const auto of_row = static_cast<std::uint32_t>(votes(holds) >> first_thread() % lane_count());
    const auto below = [&](int lane) {
      return count_bits(of_row & static_cast<std::uint32_t>((std::uint64_t{1} << lane) - 1));
    };
    const Integer number = next + below(thread() & (count() - 1));
    next += below(count());
    return number;
  }

  // The sum of term(k) from the left, for every lane. The lanes compute the terms at once, and may
  // also compute those from zero to `end`, which they then drop.
  template <class Term>
  FERRULE_INLINE auto sum_in_order(Index begin, Index end, const Term& term) const {
    using Value = decltype(term(begin));
    Value total{};
    if constexpr (!are_parallel) {
      for (Index k = begin; k < end; ++k) total = total + term(k);
    } else {
      constexpr int depth = 4;  // the terms whose loads are in flight together
      for (; in_any_row(begin < end); begin += Index{depth} * count_) {
        Value terms[depth];
        FERRULE_UNROLL
        for (int d = 0; d < depth; ++d) {
          const Index k = begin + Index{d} * count_ + Index{own()};
          const Value found = term(larger<Index>(smaller(k, end - 1), 0));
          terms[d] = k < end ? found : Value{};
        }
        FERRULE_UNROLL
        for (int d = 0; d < depth; ++d) {
          if (count_ == 1 || d == 0 || in_any_row(begin + Index{d} * count_ < end))
            add_in_order(total, terms[d]);
        }
      }
    }
    return total;
  }

 private:
  template <class Value>
  FERRULE_INLINE void add_in_order(Value& total, const Value& term) const {
    if (count_ == 1) {
      total = total + term;
    } else if (count_ == 2) {
      total = total + from(0, term) + from(1, term);
    } else {
      FERRULE_DO_NOT_UNROLL
      for (int lane = 0; lane < count_; lane += 4) {
        total = total + from(lane, term) + from(lane + 1, term) + from(lane + 2, term) +
                from(lane + 3, term);
      }
    }
  }

#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
  FERRULE_INLINE static int thread() { return static_cast<int>(threadIdx.x); }
  FERRULE_INLINE static int count_bits(std::uint32_t bits) { return __popc(bits); }
#if defined(__NVCC__)
  FERRULE_INLINE static unsigned votes(bool holds) { return __ballot_sync(~0U, holds); }
#else
  FERRULE_INLINE static std::uint64_t votes(bool holds) { return __ballot(holds); }
#endif
#else
  FERRULE_INLINE static int thread() { return 0; }
  FERRULE_INLINE static int count_bits(std::uint32_t bits) { return static_cast<int>(bits); }
  FERRULE_INLINE static unsigned votes(bool holds) { return holds ? 1 : 0; }
#endif

  int count_;
  bool is_padding_;
};

inline Index mean_length(Index entries, Index rows) {
  return divide_up(entries, larger<Index>(rows, 1));
}

// The items of a launch, each of which has at least that many lanes on a GPU. Few rows get more,
// since the time is then that of the longest.
class RowLanes {
 public:
  static constexpr Index whole_device = Index{1} << 18;

  RowLanes(Context& ctx, Index count, Index lanes, Index most_useful_lanes = 0,
           Index busy_threads = whole_device)
      : count_(count) {
    if (!runs_gpu_kernels(ctx)) return;
    while (this->lanes() < Lanes::most &&
           (this->lanes() < lanes ||
            (this->lanes() < most_useful_lanes && 2 * count << shift_ <= busy_threads))) {
      ++shift_;
    }
    constexpr Index widest_wavefront = 64;
    threads_ = divide_up(count << shift_, widest_wavefront) * widest_wavefront;
  }

  // For loops over the entries of a row.
  static RowLanes with_entries(Context& ctx, Index count, Index entries) {
    const Index mean = mean_length(entries, count);
    return {ctx, count, divide_up(mean, 3), mean};
  }

  int lanes() const { return 1 << shift_; }
  Index threads() const { return larger(threads_, count_); }
  Range range(const char* label, Place place = Place::here()) const {
    return {threads(), label, place};
  }

  template <class Kernel>
  struct Shared;

  // What a launch over that range takes for kernel(row, lanes, spans…).
  template <class Kernel>
  Shared<Kernel> share(const Kernel& kernel) const {
    return {kernel, count_, shift_};
  }

 private:
  Index count_;
  Index threads_ = 0;
  int shift_ = 0;
};

template <class Kernel>
struct RowLanes::Shared {
  using IsScalarCode = void;
  Kernel kernel;
  Index rows;
  int shift;

  template <class... Spans>
  FERRULE_INLINE void operator()(Index thread, Spans&&... spans) const {
    const Index row = Lanes::are_parallel ? smaller(thread >> shift, rows - 1) : thread;
    kernel(row, Lanes(1 << shift, thread >> shift >= rows), spans...);
  }
};

}  // namespace ferrule::detail
