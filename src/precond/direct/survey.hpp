#pragma once

#include "graph/matching.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// A matrix in one process, as the host's analysis takes it.
struct Survey {
  Lists pattern;
  std::vector<LogSize> sizes;
  bool has_one_sign = true;  // on its diagonal
  bool is_finite = true;

  template <class T>
  explicit Survey(const SparseMap<T>& a)
      : pattern{a.pattern()->offsets.to_host(), a.pattern()->columns.to_host()},
        sizes(pattern.items.size()) {
    const auto values = read(a.values()).on_host();
    Index signs = 0;
    for (Vertex i = 0; i < pattern.size(); ++i) {
      for (Index e = pattern.starts[i]; e < pattern.starts[i + 1]; ++e) {
        sizes[e] = log_size(modulus(values[e]));
        is_finite &= ferrule::is_finite(values[e]);
        if (pattern.items[e] == i && real(values[e]) != 0) signs += real(values[e]) > 0 ? 1 : -1;
      }
    }
    has_one_sign = std::abs(signs) == pattern.size();
  }
};

}  // namespace ferrule::detail
