#pragma once

#include <ferrule/linalg/vector.hpp>
#include <functional>
#include <string>

namespace bench {

namespace fr = ferrule;
using fr::Index;
using Vector = fr::Vector<double>;
using Action = std::function<void()>;

double seconds_of(const Action& action);

// The median wall-clock seconds of each action, after a warm-up. They take turns, so that a change
// in the machine's state falls on all alike. Each must end with its result ready.
std::vector<double> time_each(const std::vector<Action>& actions);

struct Comparison {
  std::string task;
  std::string size;
  std::string peer;
  double seconds;
  double peer_seconds;
  double bytes = 0;  // that the task must move, for its share of the bandwidth
};

// Prints the heading of a table, with the bandwidth that a large copy reaches on the device.
void begin_table(fr::Context& ctx, const std::string& title);
void print(const Comparison& row);

// These throw, since a time means nothing if the answer is wrong.
void require_agreement(const std::string& what, double ours, double theirs, double tolerance);
void require_agreement(fr::Context& ctx, const std::string& what, const Vector& ours,
                       const Vector& theirs, double tolerance);

// What a shell command prints, or nothing if it fails. Pass it any path through the environment.
std::string output_of(const std::string& command);

// From 0.5 to 1.5.
Vector random_vector(Index size, unsigned seed);

// Each is one group of comparisons.
void compare_reductions();
void compare_kernels();
void compare_primitives();
void compare_simulations_on_gpu();
void compare_products();
void compare_cg();
void compare_krylov();
void compare_whole_solves();
void compare_scale();
void compare_multigrid_on_gpu();
void compare_multigrid_on_host();
void compare_one_core();
void compare_products_on_one_core();
void compare_kernels_on_one_core();
void compare_simulations_on_one_core();
void compare_all_cores();
void compare_crowded_cores();
void compare_ranks();
void compare_multigrid_on_ranks();
void compare_reading();

}  // namespace bench
