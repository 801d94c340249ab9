#include <bit>
#include <ferrule/parallel/detail/blocks.hpp>
#include <ferrule/parallel/fill.hpp>

namespace ferrule::detail {

Index block_size_for(const Context& ctx, Index size, Index largest) {
  constexpr int least_bits = 4;
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size)));
  const int wanted = prefers_one_thread(ctx, size) ? bits : (bits + 1) / 2;
  return smaller(largest, Index{1} << larger(wanted, least_bits));
}

Access<TaggedWord> cleared_words(Context& ctx, Index count) {
  Storage* storage = scratch_storage(ctx, count * sizeof(TaggedWord));
  const TaggedWord zero = 0;
  if (count > 0) fill_bytes(ctx, storage, count, count, &zero, sizeof zero, alignof(TaggedWord));
  return {storage, count, Intent::update};
}

}  // namespace ferrule::detail
