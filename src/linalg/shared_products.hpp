#pragma once

#include <span>

#include "linalg/linear_map.hpp"

namespace ferrule::detail {

// More columns than this go in turns, which bounds the memory.
inline constexpr Index most_shared_columns = 16;

// Applies a map to several vectors in one pass over it. It keeps the maps' wide forms, so they must
// outlive it.
template <Number T>
class SharedProducts {
 public:
  // Returns false, having done nothing, unless that is quicker than taking the vectors in turn.
  bool try_apply(Context& ctx, LinearMap<T>& map, std::span<const Vector<T>* const> x,
                 std::span<Vector<T>* const> y);

 private:
  struct Wide {
    const LinearMap<T>* of;
    int width = 0;
    std::uint64_t version = 0;
    std::optional<Operator<T>> map{};
  };

  std::vector<Wide> wide_;
  Vector<T> x_;
  Vector<T> y_;
};

}  // namespace ferrule::detail
