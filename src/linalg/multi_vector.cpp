#include <ferrule/linalg/multi_vector.hpp>

#include "linalg/number_types.hpp"
#include "runtime/format_text.hpp"

namespace ferrule {

template <Number T>
MultiVector<T>::MultiVector(const Layout& layout, Index columns) : layout_(layout) {
  if (columns < 0) throw UsageError("a MultiVector cannot have a negative number of columns");
  columns_.reserve(columns);
  for (Index k = 0; k < columns; ++k) columns_.emplace_back(layout);
}

template <Number T>
MultiVector<T>::MultiVector(std::vector<Vector<T>> columns) : columns_(std::move(columns)) {
  if (columns_.empty()) throw UsageError("a MultiVector with no columns needs a layout");
  layout_ = columns_.front().layout();
  for (const Vector<T>& column : columns_)
    detail::require_layout("a MultiVector's column", layout_, column.layout());
}

template <Number T>
Index MultiVector<T>::checked(Index k) const {
  if (k >= 0 && k < cols()) return k;
  throw UsageError(detail::format_text("a MultiVector of {} columns has no column {}", cols(), k));
}

#define INSTANTIATE(T) template class MultiVector<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
