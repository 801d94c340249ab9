// Scans, selections and scatter-adds on the GPU, against CUB and atomicAdd.

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <ferrule/gpu.hpp>
#include <ferrule/parallel.hpp>

#include "harness.hpp"

namespace bench {

using fr::Span;

namespace {

constexpr int launches = 10;

void compare_launches(fr::Context& ctx, Comparison row, const Action& ours, const Action& theirs) {
  const auto often = [&](const Action& launch) -> Action {
    return [&] {
      for (int k = 0; k < launches; ++k) launch();
      ctx.synchronize();
    };
  };
  const std::vector<double> times = time_each({often(ours), often(theirs)});
  row.seconds = times[0] / launches;
  row.peer_seconds = times[1] / launches;
  print(row);
}

template <class T>
struct SmallNumber {
  FERRULE_INLINE void operator()(Index i, Span<T> x) const {
    x[i] = static_cast<T>(fr::RandomStream(1, i).bits() % 16);
  }
};

template <class T>
struct IsLow {
  FERRULE_INLINE bool operator()(T x) const { return x < 8; }
  FERRULE_INLINE bool operator()(Index i, Span<const T> x) const { return x[i] < 8; }
};

template <class T>
void compare_with_cub(fr::Context& ctx, const std::string& type, int n) {
  fr::Array<T> in(n);
  for_each(ctx, n, write(in), SmallNumber<T>{});
  fr::Array<T> ours(n);
  fr::Array<T> theirs(n);
  fr::Scalar<Index> count;
  fr::Scalar<int> their_count;
  fr::Array<std::byte> scratch(Index{16} << 20);
  const auto raw_in = read(in).on(ctx);
  const auto raw_scratch = write(scratch).on(ctx);
  const auto raw_count = write(their_count).on(ctx);
  std::size_t bytes = scratch.size();
  cudaStream_t stream = fr::gpu::stream(ctx);
  const auto compare = [&](const std::string& task, double passes, const Action& own,
                           const std::function<cudaError_t(T*)>& peer) {
    {
      const auto out = update(theirs).on(ctx);
      compare_launches(ctx, {task + type, std::to_string(n), "CUB", 0, 0, passes * n * sizeof(T)},
                       own, [&] { FERRULE_CHECK(peer(out.data())); });
    }
    require_agreement(task, ours.to_host() == theirs.to_host() ? 1 : 0, 1, 0);
  };
  compare(
      "scan, ", 2, [&] { exclusive_scan(ctx, fr::Reduction{T{0}, fr::Plus{}}, in, ours); },
      [&](T* out) {
        return cub::DeviceScan::ExclusiveSum(raw_scratch.data(), bytes, raw_in.data(), out, n,
                                             stream);
      });
  compare(
      "copy_if, ", 1.5, [&] { copy_if(ctx, in, ours, count, IsLow<T>{}); },
      [&](T* out) {
        return cub::DeviceSelect::If(raw_scratch.data(), bytes, raw_in.data(), out,
                                     raw_count.data(), n, IsLow<T>{}, stream);
      });
}

constexpr int cells = 1 << 20;
constexpr int terms = 1 << 24;

__global__ void scatter_kernel(const int* __restrict__ places, const double* __restrict__ values,
                               double* sums) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&sums[places[i]], values[i]);
}

struct ChooseCell {
  bool is_sorted;
  FERRULE_INLINE void operator()(Index i, Span<int> places) const {
    places[i] =
        static_cast<int>(is_sorted ? i / (terms / cells) : fr::RandomStream(1, i).bits() % cells);
  }
};

struct AddTerm {
  FERRULE_INLINE void operator()(Index i, Span<const int> places, Span<const double> values,
                                 const fr::Adder& sums) const {
    sums.add(places[i], values[i]);
  }
};

void compare_scatter(fr::Context& ctx, bool is_sorted) {
  fr::Array<int> places(terms);
  for_each(ctx, terms, write(places), ChooseCell{is_sorted});
  const Vector values = random_vector(terms, 1);
  fr::Accumulator ours(cells, 1000);
  Vector theirs(cells);
  {
    const auto raw_places = read(places).on(ctx);
    const auto raw_values = read(values).on(ctx);
    const auto out = write(theirs).on(ctx);
    cudaStream_t stream = fr::gpu::stream(ctx);
    compare_launches(
        ctx,
        {is_sorted ? "accumulator, sorted" : "accumulator, random", std::to_string(terms),
         "atomicAdd", 0, 0},
        [&] {
          ours.clear(ctx);
          for_each(ctx, terms, read(places), read(values), update(ours), AddTerm{});
        },
        [&] {
          FERRULE_CHECK(cudaMemsetAsync(out.data(), 0, cells * sizeof(double), stream));
          scatter_kernel<<<terms / 256, 256, 0, stream>>>(raw_places.data(), raw_values.data(),
                                                          out.data());
        });
  }
  require_agreement(ctx, "the accumulator", Vector(ours.to_host()), theirs, 1e-13);
}

}  // namespace

void compare_primitives() {
  fr::Context ctx("cuda");
  begin_table(ctx, "scans, selections and scatter-adds");
  for (const int n : {100'000, 1'000'000, 10'000'000, 100'000'000}) {
    compare_with_cub<int>(ctx, "int", n);
    compare_with_cub<double>(ctx, "double", n);
  }
  compare_scatter(ctx, false);
  compare_scatter(ctx, true);
}

}  // namespace bench
