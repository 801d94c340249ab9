#include "linalg/sparse/symmetry.hpp"

#include <ferrule/parallel.hpp>

#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"
#include "linalg/sparse/remote_entries.hpp"

namespace ferrule::detail {
namespace {

// An item takes this many entries, which share the search for their row.
constexpr Index run_length = 16;

enum class Side : std::uint8_t { upper, lower };

// Gives the entries on one side that differ from their mirror images, and how many more entries lie
// below the diagonal than have been found as images.
template <class T>
struct CompareWithMirror {
  using IsScalarCode = void;
  Index spacing;
  Side side;

  FERRULE_INLINE Both<Index> operator()(Index item, const PatternView& pattern,
                                        Span<const T> values) const {
    const Index first = item * spacing;
    Index row = pattern.row_of(first);
    Index unmatched = 0;
    for (Index entry = first; entry < smaller(first + run_length, values.size()); ++entry) {
      if (entry == pattern.end(row))
        row = entry < pattern.end(row + 1) ? row + 1 : pattern.row_of(entry);
      const Index column = pattern.columns[entry];
      unmatched += column < row ? 1 : 0;
      if ((column < row) != (side == Side::lower)) continue;
      const Index image = pattern.find(column, row);
      unmatched -= column > row && image >= 0 ? 1 : 0;
      if (differs_from_mirror(values[entry], image >= 0 ? values[image] : T{0}, [&] {
            return smaller(modulus(pattern.value_at(values, row, row)),
                           modulus(pattern.value_at(values, column, column)));
          })) {
        return {1, 0};
      }
    }
    return {0, unmatched};
  }
};

}  // namespace

template <class T>
bool mirrors_itself(Context& ctx, const Pattern& pattern, const Array<T>& values) {
  const auto compare = [&](Index spacing, Side side) {
    return sum(ctx, {divide_up(pattern.nnz(), spacing), "symmetry"}, pattern.view(), read(values),
               CompareWithMirror<T>{spacing, side});
  };
  // A sample shows most other matrices for what they are.
  if (compare(61 * run_length, Side::upper).first > 0) return false;
  const auto [differences, unmatched] = compare(run_length, Side::upper);
  return differences == 0 && (unmatched == 0 || compare(run_length, Side::lower).first == 0);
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
    if (differs_from_mirror(found[k], found[k + 1], KnownDiagonals<T>{found[k + 2], found[k + 3]}))
      return false;
  }
  return true;
}

#define INSTANTIATE(T)                                                     \
  template bool mirrors_itself(Context&, const Pattern&, const Array<T>&); \
  template bool ghost_entries_are_mirrored(Context&, const Pattern&, const Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
