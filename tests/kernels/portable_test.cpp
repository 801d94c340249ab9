#include <algorithm>
#include <cmath>
#include <ferrule/parallel.hpp>

#include "support.hpp"

using fr::Span;

// The known answers that Random123 publishes for Philox4x32-10.
DEVICE_TEST(Portable, PhiloxGivesThePublishedAnswers) {
  fr::Array<fr::PhiloxBlock> blocks(std::vector<fr::PhiloxBlock>{
      {{0, 0, 0, 0}}, {{~0U, ~0U, ~0U, ~0U}}, {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}});
  const fr::Array<std::uint64_t> keys(
      std::vector<std::uint64_t>{0, ~std::uint64_t{0}, 0x299f31d0a4093822});
  fr::for_each(
      ctx, 3, fr::read(keys), fr::update(blocks),
      FERRULE_LAMBDA(Index i, Span<const std::uint64_t> key, Span<fr::PhiloxBlock> block) {
        block[i] = fr::philox(block[i], key[i]);
      });
  const std::vector<fr::PhiloxBlock> published{{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
                                               {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
                                               {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}};
  EXPECT_TRUE(support::same_bits(blocks.to_host(), published));
}

TEST(Portable, ARandomStreamResumesAnywhere) {
  fr::RandomStream whole(0, 0);
  EXPECT_EQ(whole.bits(), 0xe169c58d6627e8d5);
  for (int k = 0; k < 9; ++k) {
    fr::RandomStream resumed(0, 0, whole.position());
    EXPECT_EQ(resumed.uniform(), whole.uniform());
  }
  EXPECT_NE(fr::RandomStream(0, 1).bits(), fr::RandomStream(1, 0).bits());
}

DEVICE_TEST(Portable, AtomicsLoseNoUpdate) {
  fr::Array<Index> cells(std::vector<Index>{0, 0, 0, 0, -1, 0, 0, 0});
  fr::for_each(
      ctx, 10'000, fr::update(cells), FERRULE_LAMBDA(Index i, Span<Index> cell) {
        fr::atomic_add(cell[0], -i);
        fr::atomic_min(cell[1], 5 - i);
        fr::atomic_max(cell[2], i - 5);
        fr::atomic_or(cell[3], Index{1} << i % 40);
        fr::atomic_and(cell[4], ~(Index{1} << i % 40));
        if (fr::atomic_compare_exchange(cell[5], 0, 9) == 0) fr::atomic_add(cell[6], 1);
        if (fr::atomic_exchange(cell[7], 4) == 0) fr::atomic_add(cell[6], 10);
      });
  const Index bits = (Index{1} << 40) - 1;
  EXPECT_EQ(cells.to_host(), (std::vector<Index>{-49'995'000, -9994, 9994, bits, ~bits, 9, 11, 4}));
}

double tally_of(fr::Context& ctx, const std::vector<double>& values) {
  const fr::Array<double> terms(values);
  fr::Scalar<fr::Tally> tally;
  fr::for_each(
      ctx, terms.size(), fr::read(terms), fr::update(tally),
      FERRULE_LAMBDA(Index i, Span<const double> v, fr::Tally & total) { total.add(v[i]); });
  return tally.to_host().value();
}

DEVICE_TEST(Portable, ATallyIsExactInAnyOrder) {
  std::mt19937_64 random(5);
  for (const int exponent : {-1074, -1000, -70, -13, 0, 37, 900}) {
    // Multiples of one power of two, whose exact sum an integer holds.
    std::vector<double> values;
    __extension__ __int128 exact = 0;
    for (int k = 0; k < 3000; ++k) {
      const auto digits = static_cast<std::int64_t>(random()) >> 11;
      const auto shift = static_cast<int>(random() % 55);
      exact += __extension__ static_cast<__int128>(digits) * (std::int64_t{1} << shift);
      values.push_back(std::ldexp(static_cast<double>(digits), shift + exponent));
    }
    values.insert(values.end(), {1e308, 1e308, -1e308, -1e308});
    std::shuffle(values.begin(), values.end(), random);
    EXPECT_EQ(tally_of(ctx, values), std::ldexp(static_cast<double>(exact), exponent)) << exponent;
  }
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(tally_of(ctx, {}), 0);
  EXPECT_EQ(tally_of(ctx, {1, 5e-324, -1}), 5e-324);
  EXPECT_EQ(tally_of(ctx, {1, 0x1p-53, 1e-300}), 1 + 0x1p-52);
  EXPECT_EQ(tally_of(ctx, {-1, -0x1p-53}), -1);
  EXPECT_EQ(tally_of(ctx, {1e308, 1e308}), infinity);
  EXPECT_EQ(tally_of(ctx, {3, -infinity}), -infinity);
  EXPECT_TRUE(std::isnan(tally_of(ctx, {infinity, -infinity})));
}

DEVICE_TEST(Portable, KernelsKnowWhereTheyRun) {
  const Index lanes = fr::max(
      ctx, 1,
      FERRULE_LAMBDA(Index) { return Index{FERRULE_DEVICE_PASS * 100 + fr::lane_count()}; });
  const bool is_cpu = ctx.device().description().find("CPU") != std::string::npos ||
                      ctx.device().kind() == fr::DeviceKind::sim;
  EXPECT_TRUE(is_cpu ? lanes == 1 : lanes == 132 || lanes == 164) << lanes;
}

struct Node {
  int value;
  const Node* next;
};

DEVICE_TEST(Arena, MovesLinkedObjectsInOneCopy) {
  fr::Arena arena(ctx, 100 * sizeof(Node));
  Node* head = nullptr;
  for (int value = 1; value <= 100; ++value) head = arena.make<Node>(value, arena.on_device(head));
  const auto walk = FERRULE_LAMBDA(Index, const Node& first) {
    int total = 0;
    for (const Node* node = &first; node != nullptr; node = node->next) total += node->value;
    return total;
  };
  EXPECT_THROW(fr::sum(ctx, 1, fr::read(arena, head), walk), fr::UsageError);
  const Index uploads = ctx.device().counters().uploads;
  arena.upload(ctx);
  EXPECT_EQ(fr::sum(ctx, 1, fr::read(arena, head), walk), 5050);
  EXPECT_EQ(ctx.device().counters().uploads, uploads + 1);

  arena.on_host(head->next)->value = 0;
  arena.upload(ctx);
  EXPECT_EQ(fr::sum(ctx, 1, fr::read(arena, head), walk), 5050 - 99);

  EXPECT_TRUE(support::contains(support::message_of<fr::OutOfMemory>([&] { arena.make<char>(); }),
                                "arena overflows"));
  EXPECT_THROW(arena.make_array<Node>(std::numeric_limits<Index>::max()), fr::OutOfMemory);
  EXPECT_THROW((void)arena.on_device(&uploads), fr::UsageError);
  fr::Context elsewhere("sim:1");
  EXPECT_THROW(fr::sum(elsewhere, 1, fr::read(arena, head), walk), fr::UsageError);
}
