#include <algorithm>
#include <ferrule/parallel/layout.hpp>
#include <numeric>

#include "runtime/collectives.hpp"
#include "runtime/format_text.hpp"

namespace ferrule {
namespace {

// Sums and shifts of indices stay far from overflow.
constexpr Index max_global_size = Index{1} << 60;

void require_size_between(Index size, Index most) {
  if (size < 0 || size > most)
    throw UsageError(detail::format_text("a layout cannot have {} indices", size));
}

}  // namespace

Layout::Layout(const Communicator& communicator, std::vector<Index> starts)
    : communicator_(communicator),
      first_(starts[communicator.rank()]),
      local_size_(starts[communicator.rank() + 1] - first_),
      global_size_(starts.back()) {
  if (communicator.size() > 1) starts_ = std::make_shared<std::vector<Index>>(std::move(starts));
}

Layout Layout::even(const Communicator& communicator, Index global_size, Index block) {
  require_size_between(global_size, max_global_size);
  if (block < 1 || global_size % block != 0) {
    throw UsageError(
        detail::format_text("a layout of {} indices cannot have blocks of {}", global_size, block));
  }
  const Index ranks = communicator.size();
  const Index blocks = global_size / block;
  std::vector<Index> starts(ranks + 1);
  for (Index rank = 0; rank <= ranks; ++rank) {
    starts[rank] = block * (blocks / ranks * rank + std::min(rank, blocks % ranks));
  }
  return {communicator, std::move(starts)};
}

Layout Layout::from_local_size(const Communicator& communicator, Index local_size) {
  detail::ProcessGroup* group = detail::group_of(communicator);
  return detail::collectively(group, [&] {
    require_size_between(local_size, max_global_size / communicator.size());
    std::vector<Index> starts(communicator.size() + 1);
    starts[communicator.rank() + 1] = local_size;
    starts = detail::sum_over(group, std::move(starts));
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return Layout(communicator, std::move(starts));
  });
}

int Layout::owner(Index index) const {
  if (index < 0 || index >= global_size_) {
    throw UsageError(
        detail::format_text("the index {} is outside a layout of {}", index, global_size_));
  }
  if (!starts_) return 0;
  return static_cast<int>(std::ranges::upper_bound(*starts_, index) - starts_->begin() - 1);
}

void detail::throw_layout_mismatch(const char* operation, const Layout& expected,
                                   const Layout& actual) {
  // A rank that leaves a call here may be the only one.
  collectively(group_of(is_distributed(expected) ? expected : actual), [&] {
    require_size(operation, expected.global_size(), actual.global_size());
    throw UsageError(detail::format_text("{}: layouts do not match: {}", operation,
                                         expected.communicator() == actual.communicator()
                                             ? "they are split differently"
                                             : "they are on different ranks"));
  });
  __builtin_unreachable();
}

void detail::on_ranks_of(const Layout& layout, const std::function<void()>& body) {
  collectively(group_of(layout), body);
}

void detail::require_local_size(const char* operation, const Layout& layout, Index size) {
  if (size == layout.local_size()) return;
  collectively(group_of(layout),
               [&] { throw_size_mismatch(operation, layout.local_size(), size); });
}

}  // namespace ferrule
