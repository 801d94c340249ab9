#include <ferrule/linalg/submatrix.hpp>
#include <ferrule/parallel/detail/gather.hpp>
#include <ferrule/parallel/extremes.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/portable/atomic.hpp>
#include <string>

#include "linalg/number_types.hpp"
#include "linalg/sparse/constructions.hpp"
#include "linalg/sparse/indices.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule {

struct detail::IndexSetState {
  Layout whole;
  Layout layout;
  Array<Index> positions;  // of each member, in this rank's part of the whole
  Array<Index> numbers;    // of each of this rank's indices: one more than its global place in the
                           // set, or zero
};

namespace {

using detail::IndexSetState;
using detail::no_index;
using detail::PatternView;
using detail::WithGhosts;

// Returns k if the index is not this rank's own.
struct NumberMember {
  using IsScalarCode = void;
  Index first_index;
  Index first_number;

  FERRULE_INLINE Index operator()(Index k, const detail::Indices& indices, Span<Index> positions,
                                  Span<Index> numbers) const {
    const bool is_own = indices[k] >= first_index && indices[k] - first_index < numbers.size();
    positions[k] = is_own ? indices[k] - first_index : 0;
    if (is_own) atomic_max(numbers[positions[k]], first_number + k + 1);
    return is_own ? no_index : k;
  }
};

struct FindRepeat {
  using IsScalarCode = void;
  Index first_number;

  FERRULE_INLINE Index operator()(Index k, Span<const Index> positions,
                                  Span<const Index> numbers) const {
    return numbers[positions[k]] == first_number + k + 1 ? no_index : k;
  }
};

void require_none(Index entry, const char* fault) {
  if (entry == no_index) return;
  throw UsageError("IndexSet: entry " + std::to_string(entry) + " " + fault);
}

std::shared_ptr<const IndexSetState> make_set(Context& ctx, const Layout& whole,
                                              IndexArray indices) {
  auto set = std::make_shared<IndexSetState>(
      IndexSetState{whole, Layout::from_local_size(whole.communicator(), indices.size()),
                    Array<Index>(indices.size()), Array<Index>(whole.local_size())});
  const Reduction earliest{no_index, detail::KeepExtreme<false>{}};
  const Index first = set->layout.first();
  require_none(reduce(ctx, {indices.size(), "index set: number"}, earliest,
                      detail::Indices::argument(indices), write(set->positions),
                      update(set->numbers), NumberMember{whole.first(), first}),
               detail::is_distributed(whole) ? "is not an index of this rank" : "is out of range");
  require_none(reduce(ctx, {indices.size(), "index set: repeats"}, earliest, read(set->positions),
                      read(set->numbers), FindRepeat{first}),
               "is repeated");
  return set;
}

template <class T>
struct Scatter {
  using IsScalarCode = void;
  Index first_number;

  FERRULE_INLINE void operator()(Index i, Span<const Index> numbers, Span<const T> part,
                                 Span<T> whole) const {
    whole[i] = numbers[i] == 0 ? T{0} : part[numbers[i] - 1 - first_number];
  }
};

template <Number T>
class Restriction final : public detail::LinearMap<T> {
 public:
  explicit Restriction(const IndexSet& indices)
      : detail::LinearMap<T>(indices.layout(), state_of(indices).whole), indices_(indices) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    for_each(ctx, {y.layout(), "restrict"}, read(state_of(indices_).positions), read(x), write(y),
             detail::Gather<T, Index>{});
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    for_each(ctx, {y.layout(), "extend"}, read(state_of(indices_).numbers), read(x), write(y),
             Scatter<T>{indices_.layout().first()});
  }
  OperatorTraits declared_traits() const override { return {.recordable = true}; }

 private:
  static const IndexSetState& state_of(const IndexSet& set) { return detail::state_of(set); }

  IndexSet indices_;
};

struct CountKept {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index k, const PatternView& pattern, Span<const Index> rows,
                                 const WithGhosts<Index>& numbers, Span<Index> lengths) const {
    Index length = 0;
    for (Index entry = pattern.begin(rows[k]); entry < pattern.end(rows[k]); ++entry)
      length += numbers[pattern.columns[entry]] != 0 ? 1 : 0;
    lengths[k] = length;
  }
};

template <class T>
struct CopyKept {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index k, const PatternView& pattern, Span<const T> all,
                                 Span<const Index> rows, const WithGhosts<Index>& numbers,
                                 Span<const Index> offsets, Span<Index> columns,
                                 Span<T> values) const {
    Index to = offsets[k];
    for (Index entry = pattern.begin(rows[k]); entry < pattern.end(rows[k]); ++entry) {
      const Index number = numbers[pattern.columns[entry]];
      if (number == 0) continue;
      columns[to] = number - 1;
      values[to++] = all[entry];
    }
  }
};

}  // namespace

const IndexSetState& detail::state_of(const IndexSet& set) {
  if (!set.state_) throw UsageError("an index set was used after it had been moved from");
  return *set.state_;
}

IndexSet::IndexSet(Context& ctx, const Layout& whole, IndexArray indices)
    : state_(detail::make_together(whole.communicator(),
                                   [&] { return make_set(ctx, whole, indices); })) {}

IndexSet::IndexSet(Context& ctx, const Layout& whole, Interval indices)
    : state_(detail::make_together(whole.communicator(), [&] {
        if (indices.begin < 0 || indices.begin > indices.end || indices.end > whole.global_size()) {
          throw UsageError("IndexSet: " + std::to_string(indices.begin) + " to " +
                           std::to_string(indices.end) + " is no interval within " +
                           std::to_string(whole.global_size()) + " indices");
        }
        const Index first = detail::larger(indices.begin, whole.first());
        const Index end = detail::smaller(indices.end, whole.first() + whole.local_size());
        Array<Index> own = detail::consecutive_indices(ctx, {first, end});
        return make_set(ctx, whole, own);
      })) {}

const Layout& IndexSet::layout() const { return detail::state_of(*this).layout; }

template <class T>
Operator<T> restriction(const IndexSet& indices) {
  return detail::make_operator<Restriction<T>>(indices);
}

template <class T>
SparseMatrix<T> submatrix(Context& ctx, const SparseMatrix<T>& a, const IndexSet& rows,
                          const IndexSet& columns) {
  return detail::on_ranks_of(a, [&] {
    const Array<Index>& kept_rows = detail::state_of(rows).positions;
    detail::require_layout("submatrix: the rows", a.row_layout(), detail::state_of(rows).whole);
    detail::require_layout("submatrix: the columns", a.column_layout(),
                           detail::state_of(columns).whole);
    const detail::Pattern& pattern = *detail::sparse_of(a).pattern();
    detail::GhostFetcher<Index> fetch(pattern);
    const auto numbers = fetch(ctx, detail::state_of(columns).numbers);
    Array<Index> offsets(kept_rows.size() + 1);
    for_each(ctx, {kept_rows.size(), "submatrix: count"}, pattern.view(), read(kept_rows), numbers,
             update(offsets), CountKept{});
    Array<Index> kept_columns(detail::lengths_to_offsets(ctx, offsets));
    Array<T> values(kept_columns.size());
    for_each(ctx, {kept_rows.size(), "submatrix: copy"}, pattern.view(), read(a.values()),
             read(kept_rows), numbers, read(offsets), write(kept_columns), write(values),
             CopyKept<T>{});
    return SparseMatrix<T>::from_csr(ctx, rows.layout(), columns.layout(), offsets, kept_columns,
                                     values);
  });
}

#define INSTANTIATE(T)                                                                  \
  template Operator<T> restriction(const IndexSet&);                                    \
  template SparseMatrix<T> submatrix(Context&, const SparseMatrix<T>&, const IndexSet&, \
                                     const IndexSet&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
