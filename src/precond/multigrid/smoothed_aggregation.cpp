// Smoothed aggregation (Vaněk, Mandel and Brezina, 1996).

#include <cmath>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "parallel/lanes.hpp"
#include "precond/multigrid/interpolation.hpp"
#include "precond/multigrid/near_null_space.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct MeasureStrength {
  FERRULE_INLINE void operator()(Index row, Lanes lanes, const PatternView& pattern,
                                 Span<const T> values, const WithGhosts<T>& weights,
                                 Span<double> strengths) const {
    const double own = modulus(weights[row]);
    lanes.for_each(pattern.begin(row), pattern.end(row), [&](Index entry) {
      const double size = modulus(values[entry]);
      const double strength = (size * own) * (size * modulus(weights[pattern.columns[entry]]));
      strengths[entry] = strength > 0 ? smaller(strength, 1e100) : 0;
    });
  }
};

template <class T>
Aggregates aggregate_level(Context& ctx, const Level<T>& level, double threshold, int block_size,
                           LevelShape coarse) {
  const Pattern& pattern = *level.a.pattern();
  Array<double> strengths(pattern.nnz());
  GhostFetcher<T> fetch(pattern);
  const auto rows = RowLanes::with_entries(ctx, pattern.rows, pattern.nnz());
  for_each(ctx, rows.range("multigrid: strength"), pattern.view(), read(level.a.values()),
           fetch(ctx, level.weights), write(strengths), rows.share(MeasureStrength<T>{}));
  return aggregate(ctx, pattern, strengths, threshold, block_size, coarse);
}

// A row of I − ω·D⁻¹A. Weak couplings move to the diagonal, so that the one vector of the near null
// space gets the same product as before.
template <class T>
struct JacobiStep {
  Real<T> damping;

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const PatternView& pattern,
                                 Span<const T> values, Span<const T> weights,
                                 Span<const std::uint8_t> is_strong, const WithGhosts<T>& mode,
                                 Span<T> step) const {
    const T factor = -damping * weights[row];
    const Index begin = pattern.begin(row);
    const Index end = pattern.end(row);
    const T weak = lanes.sum_in_order(begin, is_strong.empty() ? begin : end, [&](Index entry) {
      return is_strong[entry] == 0 ? factor * values[entry] * mode[pattern.columns[entry]] : T{0};
    });
    const T on_diagonal = weak == T{0} || mode[row] == T{0} ? T{1} : T{1} + weak / mode[row];
    lanes.for_each(begin, end, [&](Index entry) {
      const T value = factor * values[entry];
      step[entry] = pattern.columns[entry] == row ? value + on_diagonal : value;
    });
  }
};

// With no strong couplings, a row of the prolongator keeps to its own aggregate.
struct WeakenLongRow {
  using IsScalarCode = void;
  Index most_entries;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 const PatternView& prolongator,
                                 Span<std::uint8_t> is_strong) const {
    if (prolongator.length(row) <= most_entries) return;
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry)
      if (pattern.columns[entry] != row) is_strong[entry] = 0;
  }
};

template <Number T>
class SmoothedAggregation final : public Interpolation<T> {
 public:
  SmoothedAggregation(Context& ctx, const Level<T>& level, const AmgOptions& options,
                      double threshold, int block_size,
                      std::shared_ptr<const NearNullSpace<T>> space)
      : options_(options),
        block_size_(block_size),
        space_(std::move(space)),
        product_(
            MatrixProduct::Columns::ascending,
            space_->count > 1 ? BlockShape{block_size, block_size, space_->count} : BlockShape{}) {
    Aggregates aggregates =
        aggregate_level(ctx, level, threshold, block_size, {space_->count, options.coarsest_rows});
    tentative_ = std::make_shared<TentativeProlongator<T>>(ctx, aggregates, *space_);
    // One diagonal entry cannot stand in for weak couplings under several vectors.
    if (space_->count == 1) is_strong_ = std::move(aggregates.is_strong);
  }

  Index coarse_rows() const override { return column_layout(*tentative_->pattern).global_size(); }

  Both<int> block_of_prolongator() const override {
    return space_->count > 1 ? Both<int>{block_size_, space_->count} : Both<int>{1, 1};
  }

  Prolongator<T> prolongator(Context& ctx, const Level<T>& level) override {
    const Pattern& pattern = *level.a.pattern();
    Array<T> step(pattern.nnz());
    GhostFetcher<T> fetch(pattern);
    // The threes keep the usual damping of 4/3 exact.
    const auto damping =
        static_cast<Real<T>>(3 * options_.prolongator_damping / (3 * level.radius));
    const auto rows = RowLanes::with_entries(ctx, pattern.rows, pattern.nnz() / 2);
    for_each(ctx, rows.range("multigrid: Jacobi step"), pattern.view(), read(level.a.values()),
             read(level.weights), read(is_strong_),
             space_->count == 1 ? fetch(ctx, space_->entries)
                                : with_ghosts(space_->entries, no_input<T>(), 0),
             write(step), rows.share(JacobiStep<T>{damping}));
    Vector<T> values = product_.multiply<T>(ctx, {pattern, step, &is_strong_},
                                            {*tentative_->pattern, tentative_->values});
    return {product_.pattern(), std::move(values)};
  }

  bool can_thin_out() const override { return space_->count == 1 && most_entries_ > 1; }

  void thin_out(Context& ctx, const Level<T>& level) override {
    most_entries_ /= 2;
    const Pattern& pattern = *level.a.pattern();
    for_each(ctx, {pattern.rows, "multigrid: thin out"}, pattern.view(), product_.pattern()->view(),
             update(is_strong_), WeakenLongRow{most_entries_});
    product_ = MatrixProduct();
  }

  // A coarse node of a system is coupled to very many others. Aggregates of all of them would be
  // too large to represent bending.
  std::unique_ptr<Interpolation<T>> coarser(Context& ctx, const Level<T>& level) const override {
    const double threshold = options_.strength_threshold;
    return std::make_unique<SmoothedAggregation>(
        ctx, level, options_, space_->count > 1 ? std::sqrt(std::sqrt(threshold)) : threshold,
        space_->count, std::shared_ptr<const NearNullSpace<T>>(tentative_, &tentative_->coarse));
  }

 private:
  AmgOptions options_;
  int block_size_;
  std::shared_ptr<const NearNullSpace<T>> space_;
  std::shared_ptr<const TentativeProlongator<T>> tentative_;
  Marks is_strong_;
  MatrixProduct product_;
  Index most_entries_ = 32;  // in a row, once it has been halved
};

}  // namespace

template <class T>
std::unique_ptr<Interpolation<T>> smoothed_aggregation(Context& ctx, const Level<T>& level,
                                                       const AmgOptions& options,
                                                       const Hints<T>& hints) {
  return std::make_unique<SmoothedAggregation<T>>(
      ctx, level, options, options.strength_threshold, hints.block_size,
      std::make_shared<NearNullSpace<T>>(NearNullSpace<T>::from(
          ctx, level.a.rows(), hints.block_size, hints.near_null_space.get())));
}

#define INSTANTIATE(T)                                             \
  template std::unique_ptr<Interpolation<T>> smoothed_aggregation( \
      Context&, const Level<T>&, const AmgOptions&, const Hints<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
