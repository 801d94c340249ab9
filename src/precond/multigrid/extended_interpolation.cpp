// Extended+e interpolation as a product of two matrices (Li, Sjögreen and Yang, 2021). A fine
// neighbour k of point i stands for the mean of its own strong coarse neighbours and of i itself.

#include "precond/multigrid/extended_interpolation.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

struct KeepCoarseDiagonal {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<const NodeState> states, Span<std::uint8_t> is_used) const {
    if (states[row] != root) return;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      is_used[entry] = pattern.columns[entry] == row ? 1 : 0;
  }
};

template <class T>
struct Rows {
  PatternView pattern;
  Span<const T> values;
  Span<const std::uint8_t> is_used;
};

// The weights of a point's coarse neighbours, and the share that is left for the point which asks.
template <class T>
struct WeighDirectly {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const Rows<T>& a, const WithGhosts<NodeState>& states,
                                 Span<T> weights, Span<T> shares) const {
    const Index begin = a.pattern.begin(row);
    const Index end = a.pattern.end(row);
    T to_coarse{0};
    T to_fine{0};
    int fine_count = 0;
    for (Index entry = begin; entry < end; ++entry) {
      if (a.is_used[entry] == 0) continue;
      const bool is_coarse = states[a.pattern.columns[entry]] == root;
      (is_coarse ? to_coarse : to_fine) += a.values[entry];
      fine_count += is_coarse ? 0 : 1;
    }
    const T mean = to_fine / static_cast<Real<T>>(larger(fine_count, 1));
    const T total = to_coarse + mean;
    const bool is_cut_off = to_coarse == T{0} || total == T{0};
    const bool is_coarse = states[row] == root;
    shares[row] = is_coarse ? T{0} : is_cut_off ? T{1} : mean / total;
    const T factor = is_cut_off ? T{0} : T{1} / total;
    for (Index entry = begin; entry < end; ++entry)
      weights[entry] = is_coarse ? T{1} : factor * a.values[entry];
  }
};

// A fine point's own equation, with its weak couplings and those shares moved to the diagonal.
template <class T>
struct SolveRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const Rows<T>& a, Span<const NodeState> states,
                                 const WithGhosts<T>& shares, Span<T> weights) const {
    const Index begin = a.pattern.begin(row);
    const Index end = a.pattern.end(row);
    T diagonal{0};
    for (Index entry = begin; entry < end; ++entry) {
      diagonal += a.is_used[entry] != 0 ? a.values[entry] * shares[a.pattern.columns[entry]]
                                        : a.values[entry];
    }
    const T factor = diagonal == T{0} ? T{0} : T{-1} / diagonal;
    for (Index entry = begin; entry < end; ++entry)
      weights[entry] = states[row] == root ? T{1} : factor * a.values[entry];
  }
};

template <class T>
struct MarkLargest {
  using IsScalarCode = void;
  int count;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<std::uint8_t> is_kept) const {
    const Index begin = pattern.begin(row);
    const Index end = pattern.end(row);
    const bool keeps_all = end - begin <= count;
    for (Index entry = begin; entry < end; ++entry) is_kept[entry] = keeps_all ? 1 : 0;
    for (int k = 0; k < count && !keeps_all; ++k) {
      Index chosen = -1;
      Real<T> largest = 0;
      for (Index entry = begin; entry < end; ++entry) {
        const Real<T> size = is_kept[entry] != 0 ? 0 : modulus(values[entry]);
        chosen = size > largest ? entry : chosen;
        largest = larger(largest, size);
      }
      if (chosen >= 0) is_kept[chosen] = 1;
    }
  }
};

// The entries that are kept take over the row's sum.
template <class T>
struct Truncate {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, Span<const Index> all_offsets, Span<const T> all,
                                 Span<const Index> offsets, Span<const SortPosition> sources,
                                 Span<T> values) const {
    T total{0};
    T kept{0};
    for (Index entry = all_offsets[row]; entry < all_offsets[row + 1]; ++entry) total += all[entry];
    for (Index entry = offsets[row]; entry < offsets[row + 1]; ++entry) kept += all[sources[entry]];
    const T factor = kept == T{0} ? T{1} : total / kept;
    for (Index entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      values[entry] = factor * all[sources[entry]];
  }
};

}  // namespace

template <Number T>
ExtendedInterpolation<T>::ExtendedInterpolation(Context& ctx, const Pattern& pattern,
                                                Marks is_strong, const CoarsePoints& points,
                                                int most_entries)
    : is_used_(std::move(is_strong)), most_entries_(most_entries) {
  for_each(ctx, {pattern.rows, "interpolate: coarse rows"}, pattern.view(), read(points.states),
           update(is_used_), KeepCoarseDiagonal{});
}

template <Number T>
Prolongator<T> ExtendedInterpolation<T>::make(Context& ctx, const Factor<T>& a,
                                              const CoarsePoints& points) {
  const Index count = a.pattern.rows;
  const auto rows = bundle<Rows<T>>(a.pattern.view(), read(a.values), read(is_used_));
  Array<T> weights(a.pattern.nnz());
  Array<T> shares(count);
  GhostFetcher<NodeState> fetch_states(a.pattern);
  for_each(ctx, {count, "interpolate: direct"}, rows, fetch_states(ctx, points.states),
           write(weights), write(shares), WeighDirectly<T>{});
  const Vector<T> direct =
      direct_.multiply<T>(ctx, {a.pattern, weights, &is_used_},
                          {*points.injection, ones<T>(ctx, Layout(points.injection->nnz()))});

  GhostFetcher<T> fetch_shares(a.pattern);
  for_each(ctx, {count, "interpolate: extended"}, rows, read(points.states),
           fetch_shares(ctx, shares), write(weights), SolveRow<T>{});
  const Vector<T> all =
      extended_.multiply<T>(ctx, {a.pattern, weights, &is_used_}, {*direct_.pattern(), direct});

  const Pattern& whole = *extended_.pattern();
  if (!truncation_) {
    Marks is_kept(whole.nnz());
    for_each(ctx, {count, "interpolate: largest"}, whole.view(), read(all), write(is_kept),
             MarkLargest<T>{most_entries_});
    truncation_ = plan_selection(ctx, whole, is_kept);
  }
  Prolongator<T> p{truncation_->pattern, Vector<T>(truncation_->pattern->nnz())};
  for_each(ctx, {count, "interpolate: truncate"}, read(whole.offsets), read(all),
           read(p.pattern->offsets), read(truncation_->order), write(p.values), Truncate<T>{});
  return p;
}

#define INSTANTIATE(T) template class ExtendedInterpolation<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
