#include "indices.hpp"

#include <ferrule/parallel/for_each.hpp>

namespace ferrule::c {
namespace {

template <class Integer>
struct CountFromZero {
  FERRULE_INLINE void operator()(Index k, Span<Integer> indices) const {
    indices[k] = detail::larger<Integer>(indices[k], 0) - 1;
  }
};

template <class Integer>
Array<Integer> from_zero(Session& session, const ferrule_format& format, const void* data,
                         Index size, const char* name) {
  Array<Integer> indices = session.take<Integer>(format.memory, data, size, name);
  if (format.index_base == 1)
    for_each(session.ctx, {size, "indices from zero"}, update(indices), CountFromZero<Integer>{});
  return indices;
}

}  // namespace

OwnIndices::OwnIndices(Session& session, const ferrule_format& format, const void* data, Index size,
                       const char* name) {
  require_between(format.index, FERRULE_INT32, FERRULE_INT64, "the format's index");
  require_between(format.index_base, 0, 1, "the format's index_base");
  if (format.index == FERRULE_INT64) {
    wide_ = from_zero<std::int64_t>(session, format, data, size, name);
  } else {
    narrow_ = from_zero<std::int32_t>(session, format, data, size, name);
  }
}

}  // namespace ferrule::c
