#include "linalg/sparse/uncoupled_rows.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct MarkUncoupled {
  using IsScalarCode = void;
  bool takes_empty_rows;

  FERRULE_INLINE bool operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<std::uint8_t> marks) const {
    bool is_marked = takes_empty_rows;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry) {
      if (values[entry] == T{0}) continue;
      is_marked = pattern.columns[entry] == row;
      if (!is_marked) break;
    }
    marks[row] = is_marked ? 1 : 0;
    return is_marked;
  }
};

template <class T>
struct Decouple {
  using IsScalarCode = void;
  T diagonal;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> given,
                                 const WithGhosts<std::uint8_t>& marks, Span<T> values) const {
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry) {
      const Index column = pattern.columns[entry];
      const bool is_marked = (marks[row] | marks[column]) != 0;
      values[entry] = !is_marked || (column == row && diagonal == T{0}) ? given[entry]
                      : column == row                                   ? diagonal
                                                                        : T{0};
    }
  }
};

}  // namespace

template <class T>
MarkedRows find_uncoupled_rows(Context& ctx, const SparseMap<T>& a, bool takes_empty_rows) {
  MarkedRows found{Marks(a.rows())};
  found.count = sum(ctx, {a.row_layout(), "uncoupled rows"}, a.pattern()->view(), read(a.values()),
                    write(found.marks), MarkUncoupled<T>{takes_empty_rows});
  return found;
}

template <class T>
SparseMatrix<T> decouple(Context& ctx, const SparseMap<T>& a, const Marks& marks,
                         Given<T> diagonal) {
  GhostFetcher<std::uint8_t> fetch(*a.pattern());
  Vector<T> values(a.values().size());
  for_each(ctx, {a.rows(), "decouple"}, a.pattern()->view(), read(a.values()), fetch(ctx, marks),
           write(values), Decouple<T>{diagonal});
  return make_matrix(a.pattern(), std::move(values));
}

#define INSTANTIATE(T)                                                          \
  template MarkedRows find_uncoupled_rows(Context&, const SparseMap<T>&, bool); \
  template SparseMatrix<T> decouple<T>(Context&, const SparseMap<T>&, const Marks&, T);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
