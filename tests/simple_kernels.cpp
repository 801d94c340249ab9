#include "simple_kernels.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

namespace support {

using ferrule::Index;
using In = ferrule::Span<const std::uint64_t>;
using Out = ferrule::Span<std::uint64_t>;

void assign(ferrule::Context& ctx, const Words& from, std::uint64_t offset, Words& to) {
  for_each(
      ctx, {to.size(), "assign"}, write(to), read(from),
      FERRULE_LAMBDA(Index i, Out y, In x) { y[i] = 3 * x[i] + offset; });
}

void accumulate(ferrule::Context& ctx, const Words& from, Words& to) {
  for_each(
      ctx, {to.size(), "accumulate"}, read(from), update(to),
      FERRULE_LAMBDA(Index i, In x, Out y) { y[i] = 5 * y[i] + x[i]; });
}

std::uint64_t total(ferrule::Context& ctx, const Words& x) {
  return sum(ctx, x.size(), read(x), FERRULE_LAMBDA(Index i, In v) { return v[i]; });
}

}  // namespace support
