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

/// What `direct` has found. New fields are only ever appended.
struct FactorReport {
  /// "cholesky", "ldl" or "lu", and empty where nothing was factored.
  std::string kind;
  /// The entries of L, and for "lu" of U too; the real operations; and the peak memory.
  Index entries = 0;
  double flops = 0;
  Index bytes = 0;
  /// The inertia, unless the kind is "lu".
  Index positive_eigenvalues = 0;
  Index negative_eigenvalues = 0;
  /// Pivots that were zero to rounding, and were replaced. A singular matrix usually has some.
  Index zero_pivots = 0;
  /// Pivots that were put off to a later front, as they were unstable.
  Index delayed_pivots = 0;
  /// For a structurally singular matrix, a row that no column is left for. Otherwise −1.
  Index unmatched_row = -1;
  /// An estimate of the condition number in the 1-norm, if it was asked for.
  double condition = 0;
  /// Whether the analysis of earlier values has served.
  bool reuses_analysis = false;
  /// Wall-clock times.
  double analysis_seconds = 0;
  double factor_seconds = 0;
};

/// What a preconditioner's latest set-up did. New fields are only ever appended.
struct PreconditionerReport {
  /// Such as "amg", or the name that its author gave.
  std::string name;
  /// All of its own options, such as "amg.smoother.degree".
  OptionMap options;
  /// Wall-clock time.
  double setup_seconds = 0;
  /// Multigrid's, finest first. With `schur` they are the first block's.
  std::vector<MultigridLevel> levels;
  /// Whether multigrid's coarsening stopped at a level that its smoother cannot solve alone.
  bool has_stalled = false;
  /// Those of `direct`.
  FactorReport factors;
  /// The entries of `ilu`'s triangles, on all ranks.
  Index incomplete_entries = 0;
  /// The share of the diagonal that `ilu` has added to it, to avoid a breakdown.
  double shift = 0;
};

}  // namespace ferrule
