#pragma once

#include <ferrule/precond/factories.hpp>

#include "linalg/several_sums.hpp"
#include "linalg/sparse/matrix_product.hpp"
#include "precond/hints.hpp"

namespace ferrule::detail {

// What a level's interpolation is made from.
template <Number T>
struct Level {
  SparseMap<T>& a;
  // The smoother's, and the spectral radius of the matrix with those weights.
  const Vector<T>& weights;
  double radius;
  bool is_self_adjoint;
};

template <Number T>
struct Prolongator {
  std::shared_ptr<const Pattern> pattern;
  Vector<T> values;
};

// A choice of coarse unknowns, and of how the fine ones follow from them. It keeps its patterns for
// new values of the matrix. Its functions that take a context are collective.
template <Number T>
class Interpolation {
 public:
  virtual ~Interpolation() = default;

  // On all ranks.
  virtual Index coarse_rows() const = 0;
  // The height and width of the full blocks that the prolongator is made of.
  virtual Both<int> block_of_prolongator() const { return {1, 1}; }
  // Whether the choice is still sound for the level's present values.
  virtual bool suits(Context& /*ctx*/, const Level<T>& /*level*/) const { return true; }

  virtual Prolongator<T> prolongator(Context& ctx, const Level<T>& level) = 0;
  // That of Aᴴ, where it differs. Its adjoint is the restrictor.
  virtual std::optional<Prolongator<T>> adjoint_prolongator(Context& /*ctx*/,
                                                            const Level<T>& /*level*/) {
    return std::nullopt;
  }

  // After `prolongator`, `thin_out` leaves its longest rows with fewer entries from then on.
  virtual bool can_thin_out() const { return false; }
  virtual void thin_out(Context& /*ctx*/, const Level<T>& /*level*/) {}

  // The same method, on the level that this one leads to.
  virtual std::unique_ptr<Interpolation> coarser(Context& ctx, const Level<T>& level) const = 0;
};

// The hints have a block size.
template <class T>
std::unique_ptr<Interpolation<T>> smoothed_aggregation(Context& ctx, const Level<T>& level,
                                                       const AmgOptions& options,
                                                       const Hints<T>& hints);
template <class T>
std::unique_ptr<Interpolation<T>> classical_interpolation(Context& ctx, const Level<T>& level,
                                                          const AmgOptions& options,
                                                          const Hints<T>& hints);

// Whether a scalar problem's strong couplings lie along so few directions that aggregates would
// straddle the weak ones.
template <class T>
bool is_anisotropic(Context& ctx, const Level<T>& level);

}  // namespace ferrule::detail
