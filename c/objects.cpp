#include "objects.hpp"

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "solve/for_other_solvers.hpp"

namespace ferrule::c {
namespace {

constexpr Index most_entries = Index{1} << 40;

Layout layout_of(const Communicator& ranks, Index size, const char* name) {
  require_between(size, 0, detail::max_dimension, name);
  return Layout::from_local_size(ranks, size);
}

// The library's messages count from zero.
template <class Make>
Places with_base_named(const ferrule_format& format, const Make& make) try {
  return make();
} catch (const UsageError& error) {
  if (format.index_base != 1) throw;
  throw UsageError(error.what() + std::string(" (with index_base 1, after one was taken off)"));
}

}  // namespace

Places places_of_csr(Session& session, const ferrule_format& format, Index rows, Index cols,
                     const void* offsets, const void* columns) {
  const Layout row_layout = layout_of(session.ranks, rows, "rows");
  const Layout column_layout = layout_of(session.ranks, cols, "cols");
  const OwnIndices own_offsets(session, format, offsets, rows + 1, "offsets");
  // With another base than the format says, the count would reach beyond the arrays.
  require_between(own_offsets.at(0) + format.index_base, format.index_base, format.index_base,
                  "the first offset");
  Places places{.pattern{}, .plan{}, .count = own_offsets.at(rows)};
  require_between(places.count, 0, most_entries, "the number of entries");
  const OwnIndices own_columns(session, format, columns, places.count, "columns");
  return with_base_named(format, [&] {
    places.pattern = detail::distribute_csr(session.ctx, row_layout, column_layout,
                                            own_offsets.get(), own_columns.get(), places.plan);
    return places;
  });
}

Places places_of_triplets(Session& session, const ferrule_format& format, Index rows, Index cols,
                          Index count, const void* row_indices, const void* column_indices) {
  const Layout row_layout = layout_of(session.ranks, rows, "rows");
  const Layout column_layout = layout_of(session.ranks, cols, "cols");
  require_between(count, 0, most_entries, "count");
  const OwnIndices own_rows(session, format, row_indices, count, "row_indices");
  const OwnIndices own_columns(session, format, column_indices, count, "column_indices");
  return with_base_named(format, [&] {
    const auto plan = detail::distribute_triplets(session.ctx, row_layout, column_layout,
                                                  own_rows.get(), own_columns.get());
    return Places{plan->pattern, plan, count};
  });
}

template <class T>
MatrixOf<T>::MatrixOf(Session& session, Places places, ferrule_memory memory, const void* values)
    : places_(std::move(places)),
      matrix_(detail::make_matrix(places_.pattern, entries_from(session, memory, values))) {}

template <class T>
Vector<T> MatrixOf<T>::entries_from(Session& session, ferrule_memory memory,
                                    const void* values) const {
  Vector<T> given(session.take<T>(memory, values, places_.count, "values"));
  if (!places_.plan) return given;
  Vector<T> entries(places_.pattern->nnz());
  gather_values(session.ctx, *places_.plan, given, entries);
  return entries;
}

template <class T>
void MatrixOf<T>::set_values(Session& session, ferrule_memory memory, const void* values) {
  matrix_.set_values(session.ctx, entries_from(session, memory, values));
}

template <class T>
void MatrixOf<T>::set_coordinates(int axes, Index points, const double* coordinates) {
  require_between(axes, 1, 3, "axes");
  const Layout layout = layout_of(matrix_.row_layout().communicator(), points, "points");
  if (points > 0) require_pointer(coordinates, "coordinates");
  hints_.coordinates = detail::split_into_axes(layout, axes, coordinates);
}

template <class T>
void MatrixOf<T>::set_near_null_space(Session& session, int count, const void* vectors) {
  require_between(count, 0, max_block_size, "count");
  const Layout& rows = matrix_.row_layout();
  std::vector<Vector<T>> taken;
  for (Index k = 0; k < count; ++k) {
    const void* start = static_cast<const char*>(vectors) + k * rows.local_size() * sizeof(T);
    taken.emplace_back(rows,
                       session.take<T>(FERRULE_HOST_MEMORY, start, rows.local_size(), "vectors"));
  }
  hints_.near_null_space = std::move(taken);
}

template <class T>
void MatrixOf<T>::set_fields(const int* fields) {
  const Index rows = matrix_.row_layout().local_size();
  if (rows > 0) require_pointer(fields, "fields");
  hints_.fields.emplace(fields, fields + rows);
}

template <class T>
SystemHints<T> MatrixOf<T>::copy_hints(Context& ctx) const {
  return detail::clone_hints(ctx, hints_);
}

template <class T>
std::vector<SolveResult> solve_columns(Session& session, SolverOf<T>& solver,
                                       Orientation orientation, const Columns& columns,
                                       const void* b, void* x) {
  const Layout& layout = solver.layout;
  const Index rows = layout.local_size();
  require_between(columns.count, 1, INT32_MAX, "columns");
  if (columns.count > 1) require_between(columns.stride, rows, most_entries, "stride");
  const auto bytes_before = [&](Index k) { return k * columns.stride * sizeof(T); };
  const auto take = [&](const void* data, const char* name) {
    std::vector<Vector<T>> vectors;
    for (Index k = 0; k < columns.count; ++k) {
      const void* start = static_cast<const char*>(data) + bytes_before(k);
      vectors.emplace_back(layout, session.take<T>(columns.memory, start, rows, name));
    }
    return MultiVector<T>(std::move(vectors));
  };
  const MultiVector<T> all_b = take(b, "b");
  MultiVector<T> all_x = take(x, "x");
  std::vector<SolveResult> results =
      solver.solver.solve_columns(session.ctx, all_b, all_x, orientation);
  for (Index k = 0; k < columns.count; ++k)
    session.give(all_x[k], columns.memory, static_cast<char*>(x) + bytes_before(k), "x");
  return results;
}

#define INSTANTIATE(T)                                                                 \
  template class MatrixOf<T>;                                                          \
  template std::vector<SolveResult> solve_columns(Session&, SolverOf<T>&, Orientation, \
                                                  const Columns&, const void*, void*);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::c
