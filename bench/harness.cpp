#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ferrule/portable/random.hpp>

namespace bench {
namespace {

double copy_bytes_per_second = 0;

}  // namespace

double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> time_each(const std::vector<Action>& actions) {
  constexpr int turns = 3;
  constexpr double seconds_per_turn = 0.02;
  std::vector<std::vector<double>> samples(actions.size());
  // The longest tasks run just once.
  constexpr double most_seconds_for_a_turn = 30;
  const auto last_turn_was_long = [&] {
    double total = 0;
    for (const std::vector<double>& times : samples) total += times.empty() ? 0 : times.back();
    return total > most_seconds_for_a_turn;
  };
  for (int turn = 0; turn < turns && !last_turn_was_long(); ++turn) {
    for (std::size_t k = 0; k < actions.size(); ++k) {
      if (turn == 0) {
        // A long action needs no warm-up.
        if (const double first = seconds_of(actions[k]); first > 1) {
          samples[k].push_back(first);
          continue;
        }
      } else if (samples[k].back() < seconds_per_turn) {
        actions[k]();
      }
      for (double spent = 0; spent < seconds_per_turn;)
        spent += samples[k].emplace_back(seconds_of(actions[k]));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

void begin_table(fr::Context& ctx, const std::string& title) {
  constexpr Index size = Index{1} << 26;
  Vector from(size);
  Vector to(size);
  fill(ctx, from, 1.1);
  const auto copy_often = [&] {
    for (int k = 0; k < 4; ++k)
      fr::detail::copy_prefix(ctx, fr::detail::storage_of(from), fr::detail::storage_of(to),
                              size * sizeof(double));
    ctx.synchronize();
  };
  copy_bytes_per_second = 4.0 * 2 * size * sizeof(double) / time_each({copy_often})[0];
  std::printf("\n%s: %s, where a copy moves %.0f GB/s\n", title.c_str(),
              ctx.device().description().c_str(), 1e-9 * copy_bytes_per_second);
  std::printf("%-20s %-16s %-16s %11s %11s %7s %7s %6s\n", "task", "size", "peer", "Ferrule us",
              "peer us", "ratio", "GB/s", "% copy");
}

void print(const Comparison& row) {
  std::printf("%-20s %-16s %-16s %11.2f %11.2f %7.2f", row.task.c_str(), row.size.c_str(),
              row.peer.c_str(), 1e6 * row.seconds, 1e6 * row.peer_seconds,
              row.peer_seconds / row.seconds);
  const double rate = row.bytes / row.seconds;
  if (rate > 0) std::printf(" %7.0f %6.0f", 1e-9 * rate, 100 * rate / copy_bytes_per_second);
  std::puts("");
  (void)std::fflush(stdout);
}

void require_agreement(const std::string& what, double ours, double theirs, double tolerance) {
  if (std::abs(ours - theirs) <= tolerance * std::abs(theirs)) return;
  throw std::runtime_error(what + ": the answers differ: " + std::to_string(ours) + " and " +
                           std::to_string(theirs));
}

void require_agreement(fr::Context& ctx, const std::string& what, const Vector& ours,
                       const Vector& theirs, double tolerance) {
  Vector difference(ours.size());
  waxpby(ctx, 1, ours, -1, theirs, difference);
  require_agreement(what, 1 + norm2(ctx, difference) / norm2(ctx, theirs), 1, tolerance);
}

std::string output_of(const std::string& command) {
  std::FILE* pipe =
      popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): our own text
  if (pipe == nullptr) return "";
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  return pclose(pipe) == 0 ? output : "";
}

Vector random_vector(Index size, unsigned seed) {
  Vector x(size);
  const auto values = write(x).on_host();
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < size; ++i) values[i] = 0.5 + fr::RandomStream(seed, i).uniform();
  return x;
}

}  // namespace bench
