#pragma once

// Each factory sets up a preconditioner for a square operator, and waits for that. The option
// structs only ever get fields appended, and the option table has their ranges.

#include <ferrule/precond/hints.hpp>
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

enum class CoarseningKind : std::uint8_t {
  automatic,    ///< By the matrix and the hints.
  aggregation,  ///< Smoothed aggregation, which can use a near null space.
  classical,    ///< Coarse points, for anisotropy and convection.
};

/// What a preconditioner for a matrix in double precision works in. The solve's residual and its
/// answer are in the matrix's precision either way.
enum class Precision : std::uint8_t {
  automatic,  ///< Single where that is safe and faster.
  full,       ///< The matrix's.
  single,     ///< Unless the sizes of the rows span more than it can hold.
};

struct AmgOptions {
  /// The unknowns at a node, which are consecutive rows; up to 32. Zero follows the hints.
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
  CoarseningKind coarsening = CoarseningKind::automatic;
  /// With classical coarsening, the most coarse points that a fine one is interpolated from.
  int interpolation_entries = 4;
  /// Of the cycle. The levels are always computed in full precision.
  Precision precision = Precision::automatic;
};

/// One V-cycle of algebraic multigrid, for a sparse matrix of diffusion, convection or elasticity,
/// of which it keeps a copy.
template <class T>
Preconditioner<T> amg(Context& ctx, const Operator<T>& a, const AmgOptions& options = {},
                      detail::Given<SystemHints<T>> hints = {});

struct IluOptions {
  /// The k of ILU(k). With zero, the factors have the pattern of the matrix.
  int levels = 0;
  /// The share of the diagonal to add to it. A breakdown raises it.
  double shift = 0;
  /// Unless it is zero, `levels` is only the most: it takes a k whose factors have at most this
  /// many times A's entries, or else zero.
  double fill_limit = 0;
  /// Over several ranks, whether each factors the whole matrix, with the bits of one process.
  bool gather = false;
};

/// An incomplete factorisation of a sparse matrix. It is Cholesky's if the matrix is Hermitian and
/// its diagonal has one sign, and otherwise LU, after `direct`'s matching and scaling. Over several
/// ranks, each factors its own block, unless `gather` is set.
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
  /// Of the factors. Single halves their memory, and takes more steps; automatic is full.
  Precision precision = Precision::automatic;
};

/// Factors a sparse matrix on the context's device. A `refresh` keeps the analysis, unless the new
/// values make that unstable. If the factors would not fit, it throws `OutOfMemory` before it
/// takes their memory. Over several ranks, each gathers and factors the whole matrix.
template <class T>
Preconditioner<T> direct(Context& ctx, const Operator<T>& a, const DirectOptions& options = {});

enum class PartKind : std::uint8_t { automatic, jacobi, amg, ilu, direct };

/// How a block preconditioner inverts one of its blocks.
struct PartOptions {
  PartKind precond = PartKind::automatic;
  /// Unless it is zero, that many steps of GMRES run around the preconditioner.
  int iterations = 0;
  AmgOptions amg{};
  IluOptions ilu{};
};

/// For the Schur complement of [F E; B C], where D is F's diagonal and L = B·D⁻¹·E − C.
enum class SchurApproximation : std::uint8_t {
  automatic,   ///< That of the hints, or else a sum that suits viscous, porous and convective flow.
  diagonal,    ///< L's diagonal.
  product,     ///< L.
  commutator,  ///< The least-squares commutator.
};

struct SchurOptions {
  SchurApproximation approximation = SchurApproximation::automatic;
  /// Whether to leave out E and change the complement's sign, which MINRES needs.
  bool block_diagonal = false;
  /// For F.
  PartOptions primary{};
  /// For L, or for the matrix of the hints.
  PartOptions complement{};
};

/// The inverse of a block triangle, for a saddle point or another sparse matrix of two blocks. The
/// second block is the rows with a zero on the diagonal, and the highest field of the hints. With
/// neither, it is the rows whose diagonal has the rarer sign.
template <class T>
Preconditioner<T> schur(Context& ctx, const Operator<T>& a, const SchurOptions& options = {},
                        detail::Given<SystemHints<T>> hints = {});

struct AmsOptions {
  /// On the edges, before and after the corrections.
  SmootherOptions smoother{.degree = 3, .lowest_share = 1.0 / 12};
  /// For the problems on the nodes.
  AmgOptions amg{};
};

/// The auxiliary-space preconditioner for curl curl on edge elements of the lowest order. The hints
/// must have `gradient` and `coordinates`.
template <class T>
Preconditioner<T> ams(Context& ctx, const Operator<T>& a, const AmsOptions& options,
                      detail::Given<SystemHints<T>> hints);

}  // namespace ferrule
