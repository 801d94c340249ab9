#include "precond/hints.hpp"

#include <algorithm>
#include <ferrule/precond/report.hpp>

#include "linalg/linear_map.hpp"
#include "linalg/number_types.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

template <class T>
void require_matrix(const char* name, const Layout& layout, const Operator<T>& given) {
  if (map_of(given).as_sparse() == nullptr)
    throw UsageError(format_text("the hint {} must be a sparse matrix", name));
  if (given.row_layout().communicator() != layout.communicator())
    throw UsageError(format_text("the hint {} must be on the same ranks as A", name));
}

template <class T>
void check_coordinates(const Layout& layout, const SystemHints<T>& given) {
  if (given.coordinates.size() > 3) {
    throw UsageError(
        format_text("coordinates have at most 3 axes, not {}", given.coordinates.size()));
  }
  const Layout points = given.coordinates.front().layout();
  for (const Vector<double>& axis : given.coordinates)
    require_layout("an axis of the coordinates", points, axis.layout());
  if (points.communicator() != layout.communicator())
    throw UsageError("the coordinates must be on the same ranks as A");
  const Index count = points.global_size();
  const Index rows = layout.global_size();
  if (count == rows) return require_layout("the coordinates", layout, points);
  // With fields, the nodes may be those of the first block alone.
  const bool are_nodes = given.gradient ? count == given.gradient->cols()
                         : given.fields
                             ? count > 0 && count < rows
                             : count > 0 && rows % count == 0 && rows / count <= max_block_size;
  if (are_nodes) return;
  throw UsageError(format_text(
      "there are coordinates for {} points, which is neither one for each of A's {} rows nor one "
      "for each {}",
      count, rows, given.gradient ? "of the gradient's columns" : "node"));
}

}  // namespace

template <Number T>
void Hints<T>::set_near_null_space(const Layout& layout, std::vector<Vector<T>> vectors) {
  if (std::ssize(vectors) > max_block_size)
    throw UsageError(format_text("a near null space has at most {} vectors", max_block_size));
  for (const Vector<T>& vector : vectors)
    require_layout("a near null space's vector", layout, vector.layout());
  near_null_space = share(std::move(vectors));
}

template <Number T>
void Hints<T>::set(const Layout& layout, SystemHints<T> given) {
  Hints made{block_size};
  collectively(group_of(layout), [&] {
    made.set_near_null_space(layout, std::move(given.near_null_space));
    if (given.gradient) {
      require_matrix("gradient", layout, *given.gradient);
      require_layout("the gradient's rows", layout, given.gradient->row_layout());
      if (given.coordinates.empty()) throw UsageError("a gradient needs coordinates too");
    }
    if (given.schur_complement) {
      require_matrix("schur_complement", layout, *given.schur_complement);
      require_square("schur_complement", *given.schur_complement);
    }
    if (!given.coordinates.empty()) check_coordinates(layout, given);
    if (!given.fields) return;
    require_size("the fields", layout.local_size(), std::ssize(*given.fields));
    if (std::ranges::any_of(*given.fields, [](int field) { return field < 0; }))
      throw UsageError("a field is negative, but they are counted from 0");
    std::vector<Vector<double>> labels;
    labels.emplace_back(layout, std::vector<double>(given.fields->begin(), given.fields->end()));
    made.fields = share(std::move(labels));
  });
  made.coordinates = share(std::move(given.coordinates));
  made.gradient = std::move(given.gradient);
  made.schur_complement = std::move(given.schur_complement);
  *this = std::move(made);
}

template <Number T>
std::string Hints<T>::shape() const {
  return format_text("{} {} {} {} {} {}", block_size, near_null_space ? near_null_space->size() : 0,
                     coordinates ? coordinates->size() : 0, fields != nullptr, gradient.has_value(),
                     schur_complement.has_value());
}

template <Number T>
Hints<T> Hints<T>::restricted(Context& ctx, const Layout& whole, const IndexSet& rows) const {
  return with_rows(whole.global_size(), [&]<class Value>(const Vector<Value>& vector) {
    Vector<Value> part(rows.layout());
    restriction<Value>(rows).apply(ctx, vector, part);
    return part;
  });
}

#define INSTANTIATE(T) template struct Hints<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
