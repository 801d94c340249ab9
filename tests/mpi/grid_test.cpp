// A user's own grid and particles over ranks.

#include <array>
#include <numeric>

#include "ranks.hpp"

namespace {

using fr::Span;
using support::Mix;
using support::own_part;
using support::splits;
using support::world;

struct CellNumber {
  FERRULE_INLINE std::uint64_t operator()(Index k, Index j, Index i) const {
    return (k * 3 + j) * 37 + i;
  }
};

DEVICE_TEST(Ranks, SlabsOfABoxReduceWithTheBitsOfOneProcess) {
  const fr::Reduction<std::uint64_t, Mix> mix{5, {}};
  for (const fr::Layout& planes : splits(29)) {
    const fr::Box slab({planes.first(), planes.first() + planes.local_size()}, 3, 37);
    const auto items = fr::Layout::from_local_size(world(), slab.size());
    EXPECT_EQ(fr::reduce(ctx, {slab, items}, mix, CellNumber{}),
              support::tree(0, Index{29} * 3 * 37, [](std::uint64_t n) { return n; }, Mix{}));
  }
  EXPECT_THROW(fr::Range(fr::Box(2, 2), fr::Layout::from_local_size(world(), 3)), fr::UsageError);
}

struct Deposit {
  FERRULE_INLINE void operator()(Index k, Span<const double> terms, const fr::Adder& cells) const {
    cells.add(k, terms[k]);
  }
};

fr::Accumulator accumulated(fr::Context& ctx, const std::vector<double>& terms, double range) {
  fr::Accumulator cells(std::ssize(terms), range);
  for_each(ctx, cells.size(), read(fr::Array<double>(terms)), update(cells), Deposit{});
  return cells;
}

// The same on every rank.
std::vector<Index> indices_of_rank(int rank, Index size) {
  std::mt19937 random(rank);
  std::vector<Index> indices(rank % 3 == 1 ? 0 : 70 + rank);
  for (Index& index : indices) index = static_cast<Index>(random() % size);
  return indices;
}

DEVICE_TEST(Ranks, AHaloAddsBackInOrder) {
  constexpr Index size = 50;
  const auto start = support::random_values(size, 99);
  std::vector<double> expected = start;
  std::vector<double> counts(size);
  for (int rank = 0; rank < world().size(); ++rank) {
    const auto indices = indices_of_rank(rank, size);
    const auto terms = support::random_values(std::ssize(indices), rank);
    for (std::size_t k = 0; k < indices.size(); ++k) {
      expected[indices[k]] += terms[k];
      counts[indices[k]] += 2;
    }
  }
  const auto indices = indices_of_rank(world().rank(), size);
  const fr::Array<double> copies(support::random_values(std::ssize(indices), world().rank()));
  const fr::Accumulator ones = accumulated(ctx, std::vector<double>(indices.size(), 1), 1000);
  for (const fr::Layout& layout : splits(size)) {
    fr::Halo<double> halo(layout, indices);
    fr::Array<double> owned(own_part(layout, start));
    add_back(ctx, halo, copies, owned);
    EXPECT_TRUE(support::same_bits(owned.to_host(), own_part(layout, expected)));
    fr::Accumulator sums(layout.local_size(), 1000);
    add_back(ctx, halo, ones, sums);
    add_back(ctx, halo, ones, sums);
    EXPECT_EQ(sums.to_host(), own_part(layout, counts));
    EXPECT_THROW(add_back(ctx, halo, fr::Array<double>(1), owned), fr::UsageError);
  }
}

DEVICE_TEST(Ranks, AccumulatorsAndTalliesCombineExactly) {
  const int ranks = world().size();
  const double sign = 2 * world().rank() + 1 < ranks ? 1 : 2 * world().rank() + 1 > ranks ? -1 : 0;
  // The first cell's sum leaves the range on the way.
  fr::Accumulator cells = accumulated(ctx, {sign, 0x1p-60}, 1);
  sum_over_ranks(ctx, world(), cells);
  EXPECT_EQ(cells.to_host(), (std::vector<double>{0, ranks * 0x1p-60}));

  std::vector<fr::Tally> own(1);
  own[0].add(sign * 1e300);
  own[0].add(-0x1p-900);
  fr::Array<fr::Tally> tallies(own);
  sum_over_ranks(ctx, world(), tallies);
  EXPECT_EQ(tallies.at(0).value(), -ranks * 0x1p-900);
}

DEVICE_TEST(Ranks, ParticlesMigrateInOrder) {
  using Label = std::array<char, 3>;
  const auto destinations_of = [](int rank) {
    std::vector<int> destinations;
    for (const Index index : indices_of_rank(rank, world().size() + 1))
      destinations.push_back(static_cast<int>(index) - 1);
    return destinations;
  };
  const auto identify = [](int rank, std::size_t k) {
    return 1000.0 * rank + static_cast<double>(k);
  };
  const auto label_of = [](double id) {
    return Label{'p', static_cast<char>(std::fmod(id, 97)), 'q'};
  };
  const int own = world().rank();
  std::vector<double> expected;
  for (int turn = -1; turn < world().size(); ++turn) {
    const int rank = turn < 0 ? own : turn;
    const std::vector<int> destinations = destinations_of(rank);
    for (std::size_t k = 0; turn != own && k < destinations.size(); ++k) {
      if (destinations[k] == own) expected.push_back(identify(rank, k));
    }
  }
  std::vector<int> destinations = destinations_of(own);
  std::vector<double> first_ids(destinations.size());
  std::vector<Label> first_labels(destinations.size());
  for (std::size_t k = 0; k < destinations.size(); ++k)
    first_labels[k] = label_of(first_ids[k] = identify(own, k));
  fr::Array<double> ids(first_ids);
  fr::Array<Label> labels(first_labels);

  std::vector<int> wrong = destinations;
  if (own == 0) wrong[0] = world().size();
  EXPECT_THROW(migrate(ctx, world(), fr::Array<int>(wrong), labels, ids), fr::KernelError);
  EXPECT_EQ(ids.to_host(), first_ids);

  EXPECT_EQ(migrate(ctx, world(), fr::Array<int>(destinations), labels, ids), std::ssize(expected));
  EXPECT_EQ(ids.to_host(), expected);
  std::vector<Label> expected_labels(expected.size());
  std::ranges::transform(expected, expected_labels.begin(), label_of);
  EXPECT_EQ(labels.to_host(), expected_labels);
}

DEVICE_TEST(Ranks, AnAssemblySkipsMinusOne) {
  const std::vector<Index> rows{8, -1, 0, 3, 8, 5, -1, 3, 0};
  const std::vector<Index> columns{1, 2, 7, -1, 1, 5, -1, 4, 0};
  const std::vector<double> values{1, 2, 3, 4, 5, 6, 7, 8, 9};
  const auto whole = fr::SparseMatrix<double>::from_triplets(
      ctx, 9, 9, fr::Array<int>(std::vector{0, 0, 3, 5, 8}),
      fr::Array<int>(std::vector{0, 7, 4, 5, 1}),
      fr::Array<double>(std::vector<double>{9, 3, 8, 6, 6}));
  const auto list = fr::Layout::even(world(), 9);
  for (const fr::Layout& layout : splits(9)) {
    const fr::Assembly assembly(ctx, layout, layout, fr::Array<Index>(own_part(list, rows)),
                                fr::Array<Index>(own_part(list, columns)));
    EXPECT_TRUE(support::is_part_of(
        ctx, assembly.make_matrix(ctx, fr::Array<double>(own_part(list, values))), whole));
  }
}

}  // namespace
