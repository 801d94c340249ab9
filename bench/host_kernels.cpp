// On one core, from a file that is compiled for the accelerator: lambdas against the same from the
// host's compiler, and scans against the standard library's.

#include <numeric>

#include "host_lambdas.hpp"

namespace bench {
namespace {

void compare_pass(fr::Context& ctx, const char* task, Index side, Pass ours, Pass theirs) {
  const Vector x = random_vector(side * side, 1);
  Vector y = random_vector(side * side, 2);
  Vector z = y.clone(ctx);
  ours(ctx, side, x, y);
  theirs(ctx, side, x, z);
  require_agreement(ctx, task, y, z, 0);
  const std::vector<double> times =
      time_each({[&] { ours(ctx, side, x, y); }, [&] { theirs(ctx, side, x, y); }});
  print({task, std::to_string(side * side), "host's compiler", times[0], times[1]});
}

template <class T>
void compare_scan(fr::Context& ctx, const char* task, Index size) {
  std::vector<T> values(size);
  for (Index i = 0; i < size; ++i) values[i] = static_cast<T>(i % 7);
  const fr::Array<T> in(values);
  fr::Array<T> ours(size);
  std::vector<T> theirs(size);
  const std::vector<double> times =
      time_each({[&] { exclusive_scan(ctx, fr::Reduction{T{0}, fr::Plus{}}, in, ours); },
                 [&] { std::exclusive_scan(values.begin(), values.end(), theirs.begin(), T{0}); }});
  require_agreement(task, ours.to_host() == theirs ? 1 : 0, 1, 0);
  print({task, std::to_string(size), "std", times[0], times[1]});
}

}  // namespace

void compare_kernels_on_one_core() {
  fr::Context ctx("host", {.threads = 1});
  begin_table(ctx, "lambdas and scans, on one core");
  const LambdaPasses peer = passes_of_host_compiler();
  for (const Index side : {256, 2048}) {
    compare_pass(ctx, "axpy", side, axpy_pass, peer.axpy);
    compare_pass(ctx, "stencil over a box", side, stencil_pass, peer.stencil);
    compare_pass(ctx, "sum of products", side, dot_pass, peer.dot);
  }
  for (const Index size : {65'536, 10'000'000}) {
    compare_scan<int>(ctx, "scan, int", size);
    compare_scan<double>(ctx, "scan, double", size);
  }
}

}  // namespace bench
