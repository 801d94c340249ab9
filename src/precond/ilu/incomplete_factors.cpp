#include "precond/ilu/incomplete_factors.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/interleaved.hpp"
#include "linalg/number_types.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {
namespace {

struct FindDiagonal {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, const PatternView& pattern, Span<Index> diagonals) const {
    diagonals[i] = pattern.find(i, i);
  }
};

template <class T>
struct FactorView {
  PatternView pattern;
  Span<const Index> diagonals;
  Span<T> values;
};

template <class T>
auto view_of(const IncompleteStructure& structure, const Access<T>& values) {
  return bundle<FactorView<T>>(structure.pattern->view(), read(structure.diagonals), values);
}

template <class T>
struct LoadRow {
  using IsScalarCode = void;
  Real<T> shift;

  FERRULE_INLINE void operator()(Index i, const PatternView& pattern, Span<const T> values,
                                 Span<const Line> rows, Span<const Line> columns,
                                 const FactorView<T>& b) const {
    const Line row = rows[i];
    Index from = pattern.begin(row.number);
    for (Index e = b.pattern.begin(i); e < b.pattern.end(i); ++e) {
      const Index j = b.pattern.columns[e];
      const bool is_given = from < pattern.end(row.number) && pattern.columns[from] == j;
      b.values[e] =
          is_given ? scaled(scaled(values[from++], row.exponent), columns[j].exponent) : T{0};
    }
    // Only a structurally singular matrix leaves a zero here.
    T& diagonal = b.values[b.diagonals[i]];
    diagonal = diagonal == T{0} ? T{1} : (1 + shift) * diagonal;
  }
};

// A row takes the earlier rows in their order. An unsound pivot leaves zero as its inverse.
template <class T>
struct EliminateRow {
  static constexpr Real<T> least_share = Limits<Real<T>>::single ? 1e-5 : 1e-12;
  bool is_definite;

  FERRULE_INLINE void operator()(Index i, Index /*share*/, const FactorView<T>& b) const {
    const Index diagonal = b.diagonals[i];
    const Index end = b.pattern.end(i);
    const T given = b.values[diagonal];
    for (Index e = b.pattern.begin(i); e < diagonal; ++e) {
      const Index k = b.pattern.columns[e];
      const T entry = b.values[e];
      b.values[e] = entry * b.values[b.diagonals[k]];
      subtract_row(b, entry, {e + 1, end}, {b.diagonals[k] + 1, b.pattern.end(k)});
    }
    const T pivot = is_definite ? T{real(b.values[diagonal])} : b.values[diagonal];
    const Real<T> share = is_definite ? real(pivot) / real(given) : modulus(pivot) / modulus(given);
    const T inverse = share > least_share && is_finite(pivot) ? T{1} / pivot : T{0};
    b.values[diagonal] = inverse;
    for (Index e = diagonal + 1; e < end; ++e) b.values[e] *= inverse;
  }

  // It searches the longer of the two, so that a dense row costs no more than its entries.
  FERRULE_INLINE static void subtract_row(const FactorView<T>& b, T factor, Interval own,
                                          Interval other) {
    const Span<const Column> columns = b.pattern.columns;
    const bool leaps = larger(own.size(), other.size()) > 16 * smaller(own.size(), other.size());
    while (own.begin < own.end && other.begin < other.end) {
      const Column here = columns[own.begin];
      const Column there = columns[other.begin];
      if (here == there) {
        b.values[own.begin++] -= factor * b.values[other.begin++];
      } else if (here < there) {
        own.begin = leaps ? lower_bound(columns, own.begin, own.end, there) : own.begin + 1;
      } else {
        other.begin = leaps ? lower_bound(columns, other.begin, other.end, here) : other.begin + 1;
      }
    }
  }
};

// Returns whether the row's pivot is unsound.
template <class T>
struct FinishRow {
  using IsScalarCode = void;
  bool mirrors;

  FERRULE_INLINE bool operator()(Index i, const FactorView<T>& b) const {
    for (Index e = b.diagonals[i] + 1; mirrors && e < b.pattern.end(i); ++e)
      b.values[e] = conj(b.values[b.pattern.find(b.pattern.columns[e], i)]);
    return b.values[b.diagonals[i]] == T{0};
  }
};

template <class T, class V>
struct SolveView {
  FactorView<const T> factors;
  Span<const Line> lines;  // of b going down, and of x going up
  Span<const V> b;
  Span<V> work;
  Span<V> x;
};

template <class T, class V>
struct SolveRow {
  bool is_downward;
  Index quads;

  FERRULE_INLINE void operator()(Index i, Index share, const SolveView<T, V>& view) const {
    const FactorView<const T>& f = view.factors;
    const Index shares = std::is_same_v<T, V> ? 1 : quads;
    const Line line = view.lines[i];
    const auto rescaled = [&](V value) {
      return for_each_number(value, [&](T number) { return scaled(number, line.exponent); });
    };
    const auto term = [&](Index e) {
      return f.values[e] * view.work[f.pattern.columns[e] * shares + share];
    };
    const Index diagonal = f.diagonals[i];
    V& own = view.work[i * shares + share];
    // The nearest row comes last, as it may only just have been solved.
    if (is_downward) {
      V sum = rescaled(view.b[line.number * shares + share]);
      for (Index e = f.pattern.begin(i); e < diagonal; ++e) sum -= term(e);
      own = sum;
    } else {
      V sum = f.values[diagonal] * own;
      for (Index e = f.pattern.end(i) - 1; e > diagonal; --e) sum -= term(e);
      own = sum;
      view.x[line.number * shares + share] = rescaled(sum);
    }
  }
};

template <class V, class T>
void solve_as(Context& ctx, const IncompleteFactors<T>& factors, Index shares, const Array<T>& b,
              Array<T>& x, Array<T>& work) {
  const IncompleteStructure& structure = *factors.structure;
  for (const Sweep* sweep : {&structure.down, &structure.up}) {
    const bool is_downward = sweep->is_downward;
    for_each_in_sweep(
        ctx, *sweep, "ilu: solve", shares,
        [&](bool is_first) {
          const Intent intent = is_first && is_downward ? Intent::write : Intent::update;
          return bundle<SolveView<T, V>>(view_of(structure, read(factors.values)),
                                         read(is_downward ? *factors.rows : *factors.columns),
                                         read_as<V>(b), access_as<V>(work, intent),
                                         access_as<V>(x, intent));
        },
        SolveRow<T, V>{is_downward, shares});
  }
}

}  // namespace

IncompleteStructure::IncompleteStructure(Context& ctx, std::shared_ptr<const Pattern> of_factors)
    : pattern(std::move(of_factors)),
      diagonals(pattern->rows),
      down(ctx, *pattern, true),
      up(ctx, *pattern, false) {
  for_each(ctx, {pattern->rows, "ilu: diagonal"}, pattern->view(), write(diagonals),
           FindDiagonal{});
}

template <class T>
bool factor_incompletely(Context& ctx, const Pattern& pattern, const Array<T>& values,
                         bool is_definite, double shift, IncompleteFactors<T>& factors) {
  const IncompleteStructure& structure = *factors.structure;
  for_each(ctx, {pattern.rows, "ilu: load"}, pattern.view(), read(values), read(*factors.rows),
           read(*factors.columns), view_of(structure, write(factors.values)),
           LoadRow<T>{static_cast<Real<T>>(shift)});
  const auto view = view_of(structure, update(factors.values));
  for_each_in_sweep(
      ctx, structure.down, "ilu: eliminate", 1, [&](bool /*is_first*/) { return view; },
      EliminateRow<T>{is_definite});
  return sum(ctx, {pattern.rows, "ilu: check"}, view, FinishRow<T>{is_definite}) == 0;
}

template <class T>
void solve_incompletely(Context& ctx, const IncompleteFactors<T>& factors, int width,
                        const Array<T>& b, Array<T>& x, Array<T>& work) {
  if (width == 1) return solve_as<T>(ctx, factors, 1, b, x, work);
  solve_as<Quad<T>>(ctx, factors, width / quad_size, b, x, work);
}

#define INSTANTIATE(T)                                                                          \
  template bool factor_incompletely(Context&, const Pattern&, const Array<T>&, bool, double,    \
                                    IncompleteFactors<T>&);                                     \
  template void solve_incompletely(Context&, const IncompleteFactors<T>&, int, const Array<T>&, \
                                   Array<T>&, Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
