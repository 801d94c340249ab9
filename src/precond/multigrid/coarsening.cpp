#include "precond/multigrid/coarsening.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {
namespace {

// A mesh takes far fewer. A graph with hubs may take more, and its coarse matrix is then dense.
constexpr Index most_terms_per_entry = 300;

template <class T>
struct MeasureStrength {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<const T> weights, Span<double> strengths) const {
    const double own = modulus(weights[row]);
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const double size = modulus(values[entry]);
      const double strength = (size * own) * (size * modulus(weights[pattern.columns[entry]]));
      strengths[entry] = strength > 0 ? smaller(strength, 1e100) : 0;
    }
  }
};

template <class T>
Aggregates aggregate_matrix(Context& ctx, const SparseMap<T>& a, const Vector<T>& weights,
                            double threshold, int block_size) {
  Array<double> strengths(a.values().size());
  for_each(ctx, {a.rows(), "multigrid: strength"}, a.pattern()->view(), read(a.values()),
           read(weights), write(strengths), MeasureStrength<T>{});
  return aggregate(ctx, *a.pattern(), strengths, threshold, block_size);
}

template <class T>
struct ChangedIsolation {
  using IsScalarCode = void;
  int block_size;

  FERRULE_INLINE bool operator()(Index node, const PatternView& pattern, Span<const T> values,
                                 Span<const Column> aggregates) const {
    const Index top = node * block_size;
    bool is_coupled = false;
    for (Index entry = pattern.begin(top); entry < pattern.begin(top + block_size) && !is_coupled;
         ++entry) {
      const Index column = pattern.columns[entry];
      is_coupled = (column < top || column >= top + block_size) && values[entry] != T{0};
    }
    return is_coupled != (aggregates[node] != Aggregates::none);
  }
};

// A row of I − ω·D⁻¹A. Weak couplings move to the diagonal, so that the one vector of the near null
// space gets the same product as before.
template <class T>
struct JacobiStep {
  using IsScalarCode = void;
  Real<T> damping;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<const T> weights, Span<const std::uint8_t> is_strong,
                                 Span<const T> mode, Span<T> step) const {
    const T factor = -damping * weights[row];
    Index diagonal = -1;
    T weak{0};
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const Index column = pattern.columns[entry];
      step[entry] = factor * values[entry];
      if (column == row) diagonal = entry;
      if (!is_strong.empty() && is_strong[entry] == 0) weak += step[entry] * mode[column];
    }
    if (diagonal < 0) return;
    step[diagonal] += weak == T{0} || mode[row] == T{0} ? T{1} : T{1} + weak / mode[row];
  }
};

// Products need no CSR values, and those of the transfers are a large part of the memory.
template <class T>
std::shared_ptr<SparseMap<T>> for_products(Context& ctx, std::shared_ptr<const Pattern> pattern,
                                           Vector<T> values) {
  auto matrix = make_sparse_map<T>(std::move(pattern), std::move(values));
  matrix->keep_only_products(ctx);
  return matrix;
}

}  // namespace

template <Number T>
Coarsening<T>::Coarsening(Context& ctx, const SparseMap<T>& a, const Vector<T>& weights,
                          const AmgOptions& options, int block_size,
                          const NearNullSpace<T>& near_null_space)
    : near_null_space_(near_null_space),
      damping_(options.prolongator_damping),
      aggregates_(aggregate_matrix(ctx, a, weights, options.strength_threshold, block_size)),
      tentative_(ctx, aggregates_, near_null_space) {
  // One diagonal entry cannot stand in for weak couplings under several vectors.
  if (near_null_space.count > 1) aggregates_.is_strong = {};
}

template <Number T>
bool Coarsening<T>::suits(Context& ctx, const SparseMap<T>& a) const {
  return sum(ctx, {aggregates_.of_node.size(), "multigrid: isolation"}, a.pattern()->view(),
             read(a.values()), read(aggregates_.of_node),
             ChangedIsolation<T>{aggregates_.block_size}) == 0;
}

template <Number T>
Vector<T> Coarsening<T>::smooth_prolongator(Context& ctx, const SparseMap<T>& a,
                                            const Vector<T>& weights, double radius) {
  Array<T> step(a.values().size());
  // The threes keep the usual damping of 4/3 exact.
  for_each(ctx, {a.rows(), "multigrid: Jacobi step"}, a.pattern()->view(), read(a.values()),
           read(weights), read(aggregates_.is_strong), read(near_null_space_.entries), write(step),
           JacobiStep<T>{static_cast<Real<T>>(3 * damping_ / (3 * radius))});
  return p_.multiply<T>(ctx, {*a.pattern(), step, &aggregates_.is_strong},
                        {tentative_.pattern, tentative_.values});
}

template <Number T>
std::optional<Transfer<T>> Coarsening<T>::make_transfer(Context& ctx, const SparseMap<T>& a,
                                                        const Vector<T>& weights, double radius) {
  const auto is_affordable = [&](const Pattern& left, const Pattern& right) {
    return rap_.pattern() ||
           count_terms(ctx, left, right) <= most_terms_per_entry * a.values().size();
  };
  Vector<T> p = smooth_prolongator(ctx, a, weights, radius);
  if (!is_affordable(*a.pattern(), *p_.pattern())) return std::nullopt;
  if (!transposition_) transposition_ = plan_transpose(ctx, *p_.pattern());
  const std::shared_ptr<const Pattern>& r_pattern = transposition_->pattern;
  Vector<T> r(p.size());
  gather_values(ctx, *transposition_, p, r, true);

  Transfer<T> transfer;
  {
    const Vector<T> ap = ap_.multiply<T>(ctx, {*a.pattern(), a.values()}, {*p_.pattern(), p});
    if (!is_affordable(*r_pattern, *ap_.pattern())) return std::nullopt;
    Vector<T> rap = rap_.multiply<T>(ctx, {*r_pattern, r}, {*ap_.pattern(), ap});
    transfer.coarse_matrix = make_sparse_map<T>(rap_.pattern(), std::move(rap));
  }
  transfer.prolongator = for_products(ctx, p_.pattern(), std::move(p));
  transfer.restrictor = for_products(ctx, r_pattern, std::move(r));
  return transfer;
}

template <Number T>
void Coarsening<T>::restore_values(Context& ctx, const SparseMap<T>& a, const Vector<T>& weights,
                                   double radius, const Transfer<T>& transfer) {
  if (!transfer.prolongator->values().empty()) return;
  Vector<T> p = smooth_prolongator(ctx, a, weights, radius);
  Vector<T> r(p.size());
  gather_values(ctx, *transposition_, p, r, true);
  ctx.synchronize();
  transfer.prolongator->restore_values(std::move(p));
  transfer.restrictor->restore_values(std::move(r));
}

#define INSTANTIATE(T) template class Coarsening<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
