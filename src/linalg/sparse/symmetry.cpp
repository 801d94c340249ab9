#include "linalg/sparse/symmetry.hpp"

#include <ferrule/parallel.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/remote_entries.hpp"

namespace ferrule::detail {
namespace {

// Assembly leaves errors of the size of an entry's neighbours, even where the entry has cancelled.
// They are asked for only where needed.
template <class T, class Neighbours>
FERRULE_INLINE bool differs(T entry, T mirror, const Neighbours& smaller_diagonal) {
  const Real<T> difference = modulus(entry - conj(mirror));
  if (difference == 0) return false;
  return !(difference <=
           256 * Limits<Real<T>>::epsilon * larger(modulus(entry), smaller_diagonal()));
}

template <class T>
struct IsAsymmetric {
  using IsScalarCode = void;

  FERRULE_INLINE bool operator()(Index entry, const PatternView& pattern,
                                 Span<const T> values) const {
    const Index row = pattern.row_of(entry);
    const Index column = pattern.columns[entry];
    return differs(values[entry], pattern.value_at(values, column, row), [&] {
      return smaller(modulus(pattern.value_at(values, row, row)),
                     modulus(pattern.value_at(values, column, column)));
    });
  }
};

template <class T>
struct KnownDiagonals {
  T first;
  T second;

  FERRULE_INLINE Real<T> operator()() const { return smaller(modulus(first), modulus(second)); }
};

}  // namespace

template <class T>
bool mirrors_itself(Context& ctx, const Pattern& pattern, const Array<T>& values) {
  return sum(ctx, {pattern.nnz(), "symmetry"}, pattern.view(), read(values), IsAsymmetric<T>{}) ==
         0;
}

template <class T>
bool ghost_entries_are_mirrored(Context& ctx, const Pattern& pattern, const Array<T>& values) {
  std::vector<RowAndColumn> places;
  for (const RowAndColumn& local : places_of_ghost_entries(ctx, pattern)) {
    const Index row = pattern.distribution->rows.first() + local.row;
    const Index column = pattern.distribution->numbering().global(local.column);
    places.insert(places.end(), {{row, column}, {column, row}, {row, row}, {column, column}});
  }
  const std::vector<T> found = fetch_entries(ctx, pattern, values, places);
  for (std::size_t k = 0; k < found.size(); k += 4) {
    if (differs(found[k], found[k + 1], KnownDiagonals<T>{found[k + 2], found[k + 3]}))
      return false;
  }
  return true;
}

#define INSTANTIATE(T)                                                     \
  template bool mirrors_itself(Context&, const Pattern&, const Array<T>&); \
  template bool ghost_entries_are_mirrored(Context&, const Pattern&, const Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
