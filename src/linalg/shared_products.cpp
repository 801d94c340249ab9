#include "linalg/shared_products.hpp"

#include <algorithm>

#include "linalg/interleaved.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

template <Number T>
bool SharedProducts<T>::try_apply(Context& ctx, LinearMap<T>& map,
                                  std::span<const Vector<T>* const> x,
                                  std::span<Vector<T>* const> y) {
  const Index count = std::ssize(x);
  const auto width = static_cast<int>(divide_up(count, quad_size) * quad_size);
  // Interleaving a column moves about as many bytes as this many entries in each row.
  constexpr Index interleaving_entries = 8;
  const SparseMap<T>* matrix = map.as_sparse();
  if (count < 2 || (matrix != nullptr && matrix->pattern()->nnz() * (count - 1) <=
                                             interleaving_entries * width * map.rows())) {
    return false;
  }
  auto wide = std::ranges::find(wide_, &map, &Wide::of);
  if (wide == wide_.end()) wide = wide_.insert(wide, {&map});
  if (wide->width != width || wide->version != map.version()) {
    *wide = {&map};  // whose memory is then free for the next
    *wide = {&map, width, map.version(), map.widened(ctx, width)};
  }
  if (!wide->map) return false;
  if (x_.size() != wide->map->cols()) x_ = Vector<T>(wide->map->cols());
  if (y_.size() != wide->map->rows()) y_ = Vector<T>(wide->map->rows());
  interleave(ctx, x, width, x_);
  map_of(*wide->map).apply(ctx, x_, y_);
  separate(ctx, y_, width, y);
  return true;
}

#define INSTANTIATE(T) template class SharedProducts<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
