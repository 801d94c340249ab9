#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>

#include "session.hpp"

namespace ferrule::c {

// The user's indices on the device, counted from zero.
class OwnIndices {
 public:
  OwnIndices(Session& session, const ferrule_format& format, const void* data, Index size,
             const char* name);

  IndexArray get() const { return wide_.empty() ? IndexArray(narrow_) : IndexArray(wide_); }
  Index at(Index k) const { return wide_.empty() ? narrow_.at(k) : wide_.at(k); }

 private:
  Array<std::int32_t> narrow_;
  Array<std::int64_t> wide_;
};

}  // namespace ferrule::c
