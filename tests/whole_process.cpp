// Cases that need a process of their own: whole_process CASE DEVICE.

#include <sys/wait.h>
#include <unistd.h>

#include <ferrule/parallel.hpp>
#include <optional>

namespace fr = ferrule;
using fr::Index;

// Made before the vendor's runtime starts, and so destroyed after it has ended.
std::optional<fr::Context> early_context;
fr::Array<double> early_array;

// It is large enough to be zeroed by all of a context's threads.
Index count_zeros(fr::Context& ctx) {
  const fr::Array<double> zeros(1'000'000);
  return fr::sum(
      ctx, zeros.size(), fr::read(zeros),
      FERRULE_LAMBDA(Index i, fr::Span<const double> x) { return x[i] == 0; });
}

void fork_after_threads() {
  fr::Context older("host", {.threads = 2});
  count_zeros(older);
  if (fork() == 0) {
    alarm(120);  // ends a hang
    fr::Context newer("host", {.threads = 2});
    std::printf("%d zeros\n", static_cast<int>(count_zeros(older) + count_zeros(newer)));
    (void)std::fflush(stdout);
    _exit(0);
  }
  wait(nullptr);
}

void run_case(const std::string& name, const char* device) {
  if (name == "fork") return fork_after_threads();
  fr::Context& ctx = early_context.emplace(device);
  if (name == "statics") {
    static fr::Array<double> late_array(1000);
    early_array = fr::Array<double>(1000);
    fr::for_each(
        ctx, 1000, fr::read(late_array), fr::write(early_array),
        FERRULE_LAMBDA(Index i, fr::Span<const double> x, fr::Span<double> y) { y[i] = x[i]; });
    return;
  }
  if (name == "print") {
    fr::for_each(
        ctx, 4, FERRULE_LAMBDA(Index i) {
          if (i == 2) FERRULE_PRINTF("item %d\n", static_cast<int>(i));
        });
  } else if (name == "throw") {
    fr::for_each(ctx, 4, FERRULE_LAMBDA(Index) { FERRULE_THROW("on purpose"); });
    std::puts("launched");
  } else {
    early_array = fr::Array<double>(1);
    fr::sum(
        ctx, {4, "wild"}, fr::read(early_array),
        FERRULE_LAMBDA(Index i, fr::Span<const double> x) { return x[i << 44]; });
  }
  ctx.synchronize();
}

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  run_case(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
