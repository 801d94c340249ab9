#pragma once

// Each factory sets up a preconditioner for a square operator, and waits for that. The option
// structs only ever get fields appended, and the option table has their ranges.

#include <ferrule/precond/preconditioner.hpp>

namespace ferrule {

struct JacobiOptions {
  /// Whether to divide by the diagonal's moduli, which makes it positive definite as MINRES needs.
  bool absolute = false;
};

/// Divides by the diagonal, which the operator must know. A zero there counts as one.
template <class T>
Preconditioner<T> jacobi(Context& ctx, const Operator<T>& a, const JacobiOptions& options = {});

struct BlockJacobiOptions {
  /// The rows of a block, up to 32. Zero takes 6, which suits one, two, three or six at a node.
  int block_size = 0;
};

/// Inverts the diagonal blocks of a sparse matrix. A singular block falls back to Jacobi.
template <class T>
Preconditioner<T> block_jacobi(Context& ctx, const Operator<T>& a,
                               const BlockJacobiOptions& options = {});

struct ChebyshevOptions {
  /// One more than the products that it takes. With an odd degree it stays definite even if the
  /// largest eigenvalue is missed.
  int degree = 3;
  /// It damps the eigenvalues from the largest down to this share of it.
  double lowest_share = 1.0 / 30;
  /// The steps that estimate the largest eigenvalue.
  int lanczos_steps = 8;
};

/// A polynomial in the Jacobi-scaled operator, for definite systems. It keeps a copy of a sparse
/// matrix; any other operator is applied as it is at the time.
template <class T>
Preconditioner<T> chebyshev(Context& ctx, const Operator<T>& a,
                            const ChebyshevOptions& options = {});

/// The same options as `ChebyshevOptions`, with the defaults of multigrid's smoother.
struct SmootherOptions {
  int degree = 2;
  double lowest_share = 1.0 / 6;
  int lanczos_steps = 8;
};

struct AmgOptions {
  /// The unknowns at a node, which are consecutive rows; up to 32. Zero takes 1.
  int block_size = 0;
  /// A coupling is strong if it is at least this share of the strongest at one of its two nodes.
  double strength_threshold = 0.25;
  /// The Jacobi step that smooths the prolongator, times the largest eigenvalue.
  double prolongator_damping = 4.0 / 3;
  /// A level with at most this many rows is inverted.
  int coarsest_rows = 256;
  /// The last of this many levels is only smoothed, unless it is small enough to invert.
  int max_levels = 100;
  /// Chebyshev's iteration, before and after the coarser level.
  SmootherOptions smoother{};
};

/// One V-cycle of smoothed aggregation, for a definite sparse matrix, of which it keeps a copy. The
/// near null space is up to 32 vectors that A nearly annihilates, such as rigid-body modes; without
/// it, a constant for each unknown of a node.
template <class T>
Preconditioner<T> amg(Context& ctx, const Operator<T>& a, const AmgOptions& options = {},
                      detail::Given<std::vector<Vector<T>>> near_null_space = {});

struct IluOptions {
  /// The k of ILU(k). With zero, the factors have the pattern of the matrix.
  int levels = 0;
  /// The share of the diagonal to add to it. A breakdown raises it.
  double shift = 0;
  /// Unless it is zero, `levels` is only the most: it takes a k whose factors have at most this
  /// many times A's entries, or else zero.
  double fill_limit = 0;
};

/// An incomplete factorisation of a sparse matrix. It is Cholesky's if the matrix is Hermitian and
/// its diagonal has one sign, and otherwise LU, after `direct`'s matching and scaling. Over several
/// ranks, each factors its own block.
template <class T>
Preconditioner<T> ilu(Context& ctx, const Operator<T>& a, const IluOptions& options = {});

enum class FactorKind : std::uint8_t {
  automatic,  ///< Cholesky or LDLᴴ for a Hermitian matrix, and otherwise LU.
  ldl,        ///< The same, but a Hermitian matrix is never taken for definite.
  lu,         ///< For any matrix.
};

enum class Ordering : std::uint8_t {
  automatic,       ///< Minimum degree, or nested dissection where that pays.
  minimum_degree,  ///< Quick to find, and best for small or irregular matrices.
  dissection,      ///< Best for large meshes.
  natural,         ///< That of the unknowns.
};

struct DirectOptions {
  FactorKind factoring = FactorKind::automatic;
  Ordering ordering = Ordering::automatic;
  /// The most GB that it may take. Zero is all that the device has.
  double memory_limit = 0;
  /// Whether to estimate the condition number, which takes up to eleven solves.
  bool estimate_condition = false;
  /// Your own order of elimination: each column once, by its global index.
  std::vector<Index> order{};
};

/// Factors a sparse matrix on the context's device. A `refresh` keeps the analysis, unless the new
/// values make that unstable. If the factors would not fit, it throws `OutOfMemory` before it
/// takes their memory. Over several ranks, each gathers and factors the whole matrix.
template <class T>
Preconditioner<T> direct(Context& ctx, const Operator<T>& a, const DirectOptions& options = {});

}  // namespace ferrule
