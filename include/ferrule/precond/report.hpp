#pragma once

#include <ferrule/portable/index.hpp>
#include <map>
#include <string>
#include <vector>

namespace ferrule {

/// The most unknowns at a node, and the most vectors in a near null space.
inline constexpr int max_block_size = 32;

/// Options as text, by their keys in the option table.
using OptionMap = std::map<std::string, std::string>;

/// The size of one matrix of a multigrid hierarchy.
struct MultigridLevel {
  /// Its rows and stored entries.
  Index rows;
  Index nnz;
};

/// What a preconditioner's latest set-up did. New fields are only ever appended.
struct PreconditionerReport {
  /// Such as "amg", or the name that its author gave.
  std::string name;
  /// All of its own options, such as "amg.smoother.degree".
  OptionMap options;
  /// Wall-clock time.
  double setup_seconds = 0;
  /// Multigrid's, finest first, summed over the ranks.
  std::vector<MultigridLevel> levels;
  /// Whether multigrid's coarsening stopped at a level that its smoother cannot solve alone.
  bool has_stalled = false;
};

}  // namespace ferrule
