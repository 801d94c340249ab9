#include "solve/penalty_rows.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/uncoupled_rows.hpp"
#include "precond/jacobi.hpp"

namespace ferrule::detail {
namespace {

// Each is of a diagonal entry to the largest coupling.
// From here on, two Jacobi steps solve such a row to the precision of a double.
constexpr double penalty_ratio = 1e8;
// Taking those rows out drops their terms from the others' Schur complement. That may be all there
// is in a row below this, as in a constraint of an interior-point method.
constexpr double least_firm_ratio = 1e-4;
// From here on, the terms are below rounding.
constexpr double rigid_ratio = 1e16;

template <class T>
struct MarkRow {
  using IsScalarCode = void;
  double threshold;

  FERRULE_INLINE bool operator()(Index row, Span<const T> diagonal,
                                 Span<std::uint8_t> marks) const {
    if (modulus(diagonal[row]) >= threshold) marks[row] = 1;
    return marks[row] != 0;
  }
};

// With no inverses, it clears the row.
template <class T>
struct Relax {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, Span<const std::uint8_t> is_penalty,
                                 Span<const T> inverses, Span<const T> r, Span<T> x) const {
    if (is_penalty[row] != 0) x[row] = inverses.empty() ? T{0} : x[row] + inverses[row] * r[row];
  }
};

}  // namespace

template <Number T>
std::unique_ptr<PenaltyRows<T>> PenaltyRows<T>::find(Context& ctx, const Operator<T>& a,
                                                     const RowSummary& summary,
                                                     PenaltyRules rules) {
  SparseMap<T>& matrix = *map_of(a).as_sparse();
  const Layout& rows = a.row_layout();
  const double threshold = penalty_ratio * summary.largest_coupling;
  const bool has_penalties =
      threshold > 0 && summary.largest_diagonal >= threshold && is_finite(summary.largest_diagonal);
  const auto without = [&](MarkedRows marked, bool are_identity_rows) {
    Marks dropped;
    bool has_coupled_rows = false;
    if (has_penalties) {
      const Vector<T> diagonal = share_matrix(a).diagonal(ctx);
      const auto mark_from = [&](double ratio, Marks& marks) {
        return sum(ctx, {rows, "penalty: mark"}, read(diagonal), update(marks),
                   MarkRow<T>{ratio * summary.largest_coupling});
      };
      Marks is_firm = marked.marks.clone(ctx);
      dropped = marked.marks.clone(ctx);
      marked.count = mark_from(penalty_ratio, marked.marks);
      has_coupled_rows = rules.may_stay_coupled &&
                         mark_from(least_firm_ratio, is_firm) < rows.global_size() &&
                         mark_from(rigid_ratio, dropped) < marked.count;
    }
    if (marked.count == rows.global_size()) return std::unique_ptr<PenaltyRows>();
    const Real<T> sign = summary.signs.second > summary.signs.first ? -1 : 1;
    SparseMatrix<T> reduced =
        decouple(ctx, matrix, has_coupled_rows ? dropped : marked.marks, T{sign});
    if (are_identity_rows && !reduced.is_hermitian(ctx)) return std::unique_ptr<PenaltyRows>();
    return std::make_unique<PenaltyRows>(std::move(marked.marks), jacobi_weights(ctx, "solve", a),
                                         std::move(reduced), are_identity_rows, has_coupled_rows);
  };
  // Without its couplings to them, a row with no diagonal might be empty.
  if (rules.takes_identity_rows && summary.lone_diagonals > 0 && summary.zero_diagonals == 0 &&
      !matrix.is_hermitian(ctx)) {
    if (auto found = without(find_uncoupled_rows(ctx, matrix, false), true)) return found;
  }
  return has_penalties ? without({Marks(rows.local_size())}, false) : nullptr;
}

template <Number T>
Operator<T> PenaltyRows<T>::decoupled(Context& ctx) const {
  if (!has_coupled_rows_) return reduced_;
  return decouple(ctx, sparse_of(reduced_), is_penalty_);
}

template <Number T>
void PenaltyRows<T>::clear(Context& ctx, Vector<T>& v) const {
  const Vector<T> none;
  for_each(ctx, {v.size(), "penalty: clear"}, read(is_penalty_), read(none), read(none), update(v),
           Relax<T>{});
}

template <Number T>
void PenaltyRows<T>::relax(Context& ctx, const Vector<T>& r, Vector<T>& x) const {
  for_each(ctx, {x.size(), "penalty: relax"}, read(is_penalty_), read(inverses_), read(r),
           update(x), Relax<T>{});
}

#define INSTANTIATE(T) template class PenaltyRows<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
