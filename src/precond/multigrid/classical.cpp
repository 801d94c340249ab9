// Classical multigrid. Each field is coarsened by its own couplings. Unless the matrix is
// self-adjoint, the restrictor interpolates for Aᴴ, so that it looks upstream.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"
#include "linalg/sparse/constructions.hpp"
#include "precond/multigrid/extended_interpolation.hpp"
#include "precond/multigrid/splitting.hpp"

namespace ferrule::detail {
namespace {

// A coupling counts as far as it opposes the diagonal entry.
template <class T>
FERRULE_INLINE Real<T> pull(T entry, T weight) {
  return -real(entry * weight);
}

// With `as_adjoint`, the rows are those of Aᴴ, and the weights are still A's.
template <class T>
struct FindThreshold {
  using IsScalarCode = void;
  Real<T> share;
  bool as_adjoint;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<const T> weights, Span<Real<T>> thresholds) const {
    const T weight = as_adjoint ? conj(weights[row]) : weights[row];
    Real<T> most = 0;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      most = larger(most, pull(values[entry], weight));
    thresholds[row] = larger(share * most, Limits<Real<T>>::smallest);
  }
};

// An entry is judged by its row's point, or else by its column's.
template <class T>
struct MarkStrong {
  using IsScalarCode = void;
  bool as_adjoint;
  bool by_column;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 const WithGhosts<T>& weights,
                                 const WithGhosts<Real<T>>& thresholds,
                                 Span<std::uint8_t> is_strong) const {
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry) {
      const Index judge = by_column ? pattern.columns[entry] : row;
      const T value = as_adjoint ? conj(values[entry]) : values[entry];
      is_strong[entry] = pull(value, weights[judge]) >= thresholds[judge] ? 1 : 0;
    }
  }
};

template <class T>
struct DropOtherFields {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> all,
                                 const WithGhosts<double>& fields, Span<T> values) const {
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      values[entry] = fields[pattern.columns[entry]] == fields[row] ? all[entry] : T{0};
  }
};

struct LabelWithinNode {
  using IsScalarCode = void;
  int block_size;

  FERRULE_INLINE void operator()(Index row, Span<double> fields) const {
    fields[row] = static_cast<double>(row % block_size);
  }
};

struct KeepCoarseLabel {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& injection, Span<const double> fields,
                                 Span<double> coarse) const {
    if (injection.length(row) > 0) coarse[injection.begin(row)] = fields[row];
  }
};

// The strong couplings of a row that has some, and one for that row.
struct CountStrong {
  using IsScalarCode = void;

  FERRULE_INLINE Both<Index> operator()(Index row, const PatternView& pattern,
                                        Span<const std::uint8_t> is_strong) const {
    Index count = 0;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      count += is_strong[entry];
    return {count, count > 0 ? 1 : 0};
  }
};

// Of a fine row: the couplings that have changed their strength, and those that were strong.
struct CountChanged {
  using IsScalarCode = void;

  FERRULE_INLINE Both<Index> operator()(Index row, const PatternView& pattern,
                                        Span<const NodeState> states,
                                        Span<const std::uint8_t> before,
                                        Span<const std::uint8_t> now) const {
    Both<Index> counts{};
    const Index end = states[row] == root ? 0 : pattern.end(row);
    for (Index entry = pattern.begin(row); entry < end; ++entry)
      counts = counts + Both<Index>{before[entry] != now[entry] ? 1 : 0, before[entry]};
    return counts;
  }
};

// A's entries or those of Aᴴ, within each field. Its functions are collective.
template <Number T>
class Couplings {
 public:
  Couplings(Context& ctx, const Level<T>& level, const std::optional<Array<double>>& fields,
            bool as_adjoint)
      : matrix_(as_adjoint && !level.is_self_adjoint ? *level.a.adjoint(ctx) : level.a),
        weights_(level.weights),
        as_adjoint_(as_adjoint) {
    if (!fields) return;
    GhostFetcher<double> fetch(pattern());
    for_each(ctx, {matrix_.rows(), "classical: fields"}, pattern().view(), read(matrix_.values()),
             fetch(ctx, *fields), write(within_fields_.emplace(pattern().nnz())),
             DropOtherFields<T>{});
  }

  const Pattern& pattern() const { return *matrix_.pattern(); }
  Factor<T> entries() const {
    return {pattern(), within_fields_ ? *within_fields_ : matrix_.values()};
  }

  Array<Real<T>> thresholds(Context& ctx, double share) const {
    Array<Real<T>> found(matrix_.rows());
    for_each(ctx, {found.size(), "classical: thresholds"}, pattern().view(), read(entries().values),
             read(weights_), write(found),
             FindThreshold<T>{static_cast<Real<T>>(share), as_adjoint_});
    return found;
  }

  Marks strong(Context& ctx, const Array<Real<T>>& thresholds) const {
    return mark(ctx, with_ghosts(weights_, no_input<T>(), 0),
                with_ghosts(thresholds, no_input<Real<T>>(), 0), false);
  }

  // The mirror images of the entries that are strong by these thresholds.
  Marks mirrored_strong(Context& ctx, const Array<Real<T>>& thresholds) const {
    GhostFetcher<T> fetch_weights(pattern());
    GhostFetcher<Real<T>> fetch_thresholds(pattern());
    const auto weights = fetch_weights(ctx, weights_);
    return mark(ctx, weights, fetch_thresholds(ctx, thresholds), true);
  }

 private:
  Marks mark(Context& ctx, const GhostedVector<T>& weights,
             const GhostedVector<Real<T>>& thresholds, bool by_column) const {
    Marks is_strong(pattern().nnz());
    for_each(ctx, {matrix_.rows(), "classical: strong"}, pattern().view(), read(entries().values),
             weights, thresholds, write(is_strong), MarkStrong<T>{as_adjoint_, by_column});
    return is_strong;
  }

  const SparseMap<T>& matrix_;
  const Vector<T>& weights_;
  bool as_adjoint_;
  std::optional<Vector<T>> within_fields_;
};

template <Number T>
class Classical final : public Interpolation<T> {
 public:
  Classical(Context& ctx, const Level<T>& level, const AmgOptions& options,
            std::optional<Array<double>> fields)
      : options_(options), fields_(std::move(fields)) {
    const Couplings<T> plain(ctx, level, fields_, false);
    const Couplings<T> adjoint(ctx, level, fields_, true);
    const Array<Real<T>> thresholds = plain.thresholds(ctx, options.strength_threshold);
    Marks is_strong = plain.strong(ctx, thresholds);
    points_.states = split_points(ctx, {plain.pattern(), is_strong},
                                  {adjoint.pattern(), adjoint.mirrored_strong(ctx, thresholds)});
    const Layout& layout = level.a.row_layout();
    const CoarseNodes coarse =
        number_roots(ctx, layout, points_.states, {1, options.coarsest_rows});
    points_.injection = one_in_each_row(ctx, layout, coarse.layout, coarse.numbers);
    found_ = coarse.found;
    plain_.emplace(ctx, plain.pattern(), std::move(is_strong), points_,
                   options.interpolation_entries);
    if (level.is_self_adjoint) return;
    adjoint_.emplace(ctx, adjoint.pattern(),
                     adjoint.strong(ctx, adjoint.thresholds(ctx, options.strength_threshold)),
                     points_, options.interpolation_entries);
  }

  Index coarse_rows() const override { return found_.global_size(); }

  // A flow may have turned.
  bool suits(Context& ctx, const Level<T>& level) const override {
    const Couplings<T> plain(ctx, level, fields_, false);
    const Marks now = plain.strong(ctx, plain.thresholds(ctx, options_.strength_threshold));
    const auto [changed, strong] =
        sum(ctx, {level.a.row_layout(), "classical: changes"}, plain.pattern().view(),
            read(points_.states), read(plain_->used_entries()), read(now), CountChanged{});
    return 10 * changed <= strong;
  }

  Prolongator<T> prolongator(Context& ctx, const Level<T>& level) override {
    return plain_->make(ctx, Couplings<T>(ctx, level, fields_, false).entries(), points_);
  }

  std::optional<Prolongator<T>> adjoint_prolongator(Context& ctx, const Level<T>& level) override {
    if (!adjoint_) return std::nullopt;
    return adjoint_->make(ctx, Couplings<T>(ctx, level, fields_, true).entries(), points_);
  }

  std::unique_ptr<Interpolation<T>> coarser(Context& ctx, const Level<T>& level) const override {
    if (!fields_) return std::make_unique<Classical>(ctx, level, options_, std::nullopt);
    Array<double> labels(found_.local_size());
    for_each(ctx, {fields_->size(), "classical: coarse fields"}, points_.injection->view(),
             read(*fields_), write(labels), KeepCoarseLabel{});
    return std::make_unique<Classical>(ctx, level, options_,
                                       redistribute(ctx, labels, found_, level.a.row_layout()));
  }

 private:
  AmgOptions options_;
  std::optional<Array<double>> fields_;
  CoarsePoints points_;
  Layout found_;
  std::optional<ExtendedInterpolation<T>> plain_;
  std::optional<ExtendedInterpolation<T>> adjoint_;
};

}  // namespace

template <class T>
std::unique_ptr<Interpolation<T>> classical_interpolation(Context& ctx, const Level<T>& level,
                                                          const AmgOptions& options,
                                                          const Hints<T>& hints) {
  std::optional<Array<double>> fields;
  if (hints.fields) {
    fields = hints.fields->front().clone(ctx);
  } else if (hints.block_size > 1) {
    for_each(ctx, {level.a.rows(), "classical: labels"}, write(fields.emplace(level.a.rows())),
             LabelWithinNode{hints.block_size});
  }
  return std::make_unique<Classical<T>>(ctx, level, options, std::move(fields));
}

// An isotropic mesh in the plane has four or more at each point, but for its boundary.
template <class T>
bool is_anisotropic(Context& ctx, const Level<T>& level) {
  const Couplings<T> plain(ctx, level, std::nullopt, false);
  const Marks is_strong = plain.strong(ctx, plain.thresholds(ctx, AmgOptions().strength_threshold));
  const auto [strong, rows] = sum(ctx, {level.a.row_layout(), "classical: directions"},
                                  plain.pattern().view(), read(is_strong), CountStrong{});
  return 10 * strong < 37 * rows;
}

#define INSTANTIATE(T)                                                \
  template std::unique_ptr<Interpolation<T>> classical_interpolation( \
      Context&, const Level<T>&, const AmgOptions&, const Hints<T>&); \
  template bool is_anisotropic(Context&, const Level<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
