#include "solve/set_up.hpp"

#include <algorithm>
#include <cmath>
#include <ferrule/parallel/reduce.hpp>
#include <limits>
#include <string>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "solve/chebyshev.hpp"
#include "solve/options.hpp"
#include "solve/true_residual.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct CountSigns {
  using IsScalarCode = void;
  FERRULE_INLINE Both<Index> operator()(Index i, Span<const T> diagonal) const {
    return {real(diagonal[i]) > 0 ? 1 : 0, real(diagonal[i]) < 0 ? 1 : 0};
  }
};

// A definite matrix's diagonal has one sign.
template <class T>
bool may_be_definite(Context& ctx, const std::optional<Vector<T>>& diagonal) {
  if (!diagonal) return true;
  const auto signs =
      sum(ctx, {diagonal->layout(), "solve: signs"}, read(*diagonal), CountSigns<T>{});
  return std::max(signs.first, signs.second) == diagonal->layout().global_size();
}

// Below this, Jacobi is done before multigrid has been set up.
constexpr Index fewest_multigrid_rows = 200'000;
// With an odd degree the preconditioner stays positive even if the largest eigenvalue is missed.
constexpr Polynomial chebyshev_polynomial{.degree = 3, .lowest_share = 1.0 / 30};

// The sums of a row's couplings that oppose its diagonal entry, as diffusion's do, and of the rest,
// each over that entry.
template <class T>
struct WeighCouplings {
  using IsScalarCode = void;

  FERRULE_INLINE Both<double> operator()(Index row, const PatternView& pattern,
                                         Span<const T> values, Span<const T> diagonal) const {
    const double own = real(diagonal[row]);
    Both<double> sums{};
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const double size = pattern.columns[entry] == row ? 0 : modulus(values[entry]);
      const double opposed =
          larger(own > 0 ? -real(values[entry]) : real(values[entry]), Real<T>{0});
      sums = sums + Both<double>{smaller(size, opposed), size - smaller(size, opposed)};
    }
    // A row with no couplings says nothing against multigrid.
    if (sums.first + sums.second == 0) return {1, 0};
    return {sums.first / magnitude(own), sums.second / magnitude(own)};
  }
};

template <class R>
int exponent_of(R norm) {
  return norm > 0 && is_finite(norm) ? std::ilogb(norm) : 0;
}

}  // namespace

template <Number T>
SetUp<T>::SetUp(Context& ctx, const Operator<T>& a,
                const std::optional<Operator<T>>& preconditioner, const SolveOptions& options,
                Workspace<T>& work, Multigrid<T>& multigrid)
    : options_(options),
      work_(work),
      multigrid_(multigrid),
      user_preconditioner_(preconditioner),
      precond_(options.precond) {
  work.a = &map_of(a);
  work.m = {};
  if (SparseMap<T>* matrix = work.a->as_sparse()) {
    matrix->prepare(ctx);
    penalty_ = PenaltyRows<T>::find(ctx, *matrix);
    if (penalty_) work.a = &penalty_->reduced();
  }
  const bool chooses = options.method == Method::automatic;
  if (chooses || (!preconditioner && precond_ != Precond::none)) diagonal_ = work.a->diagonal(ctx);
  const bool knows_symmetry = chooses || options.constant_null_space;
  if (knows_symmetry) is_hermitian_ = work.a->is_hermitian(ctx);
  if (precond_ == Precond::automatic) {
    precond_ = preconditioner                        ? Precond::user
               : !diagonal_                          ? Precond::none
               : multigrid_pays(ctx, knows_symmetry) ? Precond::amg
                                                     : Precond::jacobi;
  }
  if (!chooses) {
    candidates_ = {options.method};
    return;
  }
  if (is_hermitian_ && may_be_definite(ctx, diagonal_)) candidates_.push_back(Method::cg);
  if (is_hermitian_) candidates_.push_back(Method::minres);
  candidates_.insert(candidates_.end(), {Method::bicgstab, Method::gmres});
}

// The choice rests on the matrix alone, so that it is the same on every device. Over several ranks
// multigrid depends on the split, and so runs only when it is asked for.
template <Number T>
bool SetUp<T>::multigrid_pays(Context& ctx, bool is_hermitian_known) {
  SparseMap<T>* matrix = work_.a->as_sparse();
  if (matrix == nullptr || is_distributed(work_.layout) || !diagonal_ ||
      matrix->rows() < fewest_multigrid_rows || !multigrid_.has_whole_nodes() ||
      !may_be_definite(ctx, diagonal_)) {
    return false;
  }
  const auto rows = static_cast<double>(matrix->rows());
  const auto [opposed, others] =
      sum(ctx, {matrix->rows(), "solve: couplings"}, matrix->pattern()->view(),
          read(matrix->values()), read(*diagonal_), WeighCouplings<T>{});
  // Jacobi takes about 4 / row_sum iterations, and multigrid the time of about 400. Where rows sum
  // to well below zero, the matrix is indefinite.
  const double row_sum = 1 - (opposed - others) / rows;
  const bool is_like_diffusion = others <= 0.1 * opposed && row_sum < 0.01 && row_sum > -1e-4;
  const bool is_stiff = opposed + others > 0.98 * rows;
  return (multigrid_.is_informed() ? is_stiff : is_like_diffusion) &&
         (is_hermitian_known ? is_hermitian_ : matrix->is_hermitian(ctx));
}

template <Number T>
Vector<T> SetUp<T>::inverse_diagonal(Context& ctx, bool positive) const {
  if (!diagonal_) {
    throw UsageError(std::string(to_string(precond_)) + " needs an operator with a known diagonal");
  }
  return jacobi_weights(ctx, diagonal_->clone(ctx), positive);
}

template <Number T>
void SetUp<T>::precondition_for(Context& ctx, Method method) {
  if (precond_ == Precond::amg) {
    const bool was_chosen = options_.precond == Precond::automatic;
    if (!work_.m.map) {
      if (work_.a->as_sparse() == nullptr) throw UsageError("amg needs a sparse matrix");
      multigrid_.set_up(ctx, work_.a->as_sparse()->own_block(ctx));
      work_.m.map = {std::shared_ptr<void>(), &multigrid_};
    }
    // A choice that has proved wrong gives way to Jacobi.
    if (!was_chosen || (!multigrid_.has_stalled() && method == candidates_.front())) return;
    work_.m = {};
    multigrid_.clear();
    safe_exponent_.reset();
    precond_ = Precond::jacobi;
  }
  const bool positive = method == Method::minres && precond_ == Precond::jacobi;
  if (built_positive_ == positive) return;
  Preconditioner<T> m;
  if (user_preconditioner_) {
    m.map = {std::shared_ptr<void>(), &map_of(*user_preconditioner_)};
  } else if (precond_ == Precond::jacobi) {
    m.weights = inverse_diagonal(ctx, positive);
  } else if (precond_ == Precond::chebyshev) {
    m.map = std::make_shared<Chebyshev<T>>(ctx, *work_.a, inverse_diagonal(ctx, false),
                                           chebyshev_polynomial);
  } else if (precond_ == Precond::block_jacobi) {
    if (work_.a->as_sparse() == nullptr) throw UsageError("block-jacobi needs a sparse matrix");
    m.map = make_block_jacobi(ctx, *work_.a->as_sparse(),
                              options_.block_size > 0 ? options_.block_size : usual_block_size);
  }
  work_.m = std::move(m);
  built_positive_ = positive;
}

template <Number T>
int SetUp<T>::scale_residual(Context& ctx, double norm) {
  const int to_one = -std::ilogb(norm);
  scale_by_power_of_two(ctx, to_one + safe_exponent_.value_or(0), work_.r, nullptr);
  if (safe_exponent_) return to_one + *safe_exponent_;
  const int safe = safe_exponent_.emplace(measure_safe_exponent(ctx));
  if (safe != 0) scale_by_power_of_two(ctx, safe, work_.r, nullptr);
  return to_one + safe;
}

// The exponent that ‖r‖ should have, found from an r with a norm near one.
template <Number T>
int SetUp<T>::measure_safe_exponent(Context& ctx) {
  constexpr int range = std::numeric_limits<Real<T>>::max_exponent;
  Vector<T> product(work_.layout);
  work_.m.apply(ctx, work_.r, work_.e);
  work_.a->apply(ctx, work_.e, product);
  int z_exponent = exponent_of(norm2(ctx, work_.e));
  int product_exponent = exponent_of(norm2(ctx, product));
  if (precond_ == Precond::none && std::abs(product_exponent) > range / 8) {
    // A constant power of two as the preconditioner changes no digit, and brings A·M near one.
    z_exponent = std::clamp(-product_exponent, 2 - range, range - 2);
    product_exponent += z_exponent;
    fill(ctx, product, std::ldexp(Real<T>{1}, z_exponent));
    work_.m.weights = std::move(product);
  }
  // For ‖r‖ = 1 these are the exponents of rᴴr, rᴴz and zᴴAz. Each grows with the square of ‖r‖.
  const auto [least, most] = std::minmax({0, z_exponent, z_exponent + product_exponent});
  return -(least + most) / 4;
}

#define INSTANTIATE(T) template class SetUp<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
