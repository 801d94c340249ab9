#include <cmath>
#include <ferrule/parallel/accumulator.hpp>
#include <ferrule/parallel/add_back.hpp>
#include <ferrule/parallel/fill.hpp>
#include <string>

#include "runtime/collectives.hpp"

namespace ferrule {
namespace {

using detail::WideCell;

detail::FixedPoint format_for(double range) {
  if (!(range >= 0x1p-900 && range <= 0x1p900))
    throw UsageError("an accumulator's range must be a positive number, from 2^-900 to 2^900");
  int exponent = 0;
  if (std::frexp(range, &exponent) == 0.5) --exponent;
  return {range, std::ldexp(1.0, 62 - exponent), std::ldexp(1.0, exponent - 62)};
}

struct Widen {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, Span<const std::int64_t> low,
                                 Span<const std::int32_t> wraps, Span<WideCell> wide) const {
    wide[i] = {low[i], wraps[i]};
  }
};

struct AddReturnedCells {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index k, const detail::ReturnedValues<WideCell>& returned,
                                 Span<std::int64_t> low, Span<std::int32_t> wraps) const {
    const Index i = returned.targets[k];
    const WideCell sum = returned.added_to({low[i], wraps[i]}, k);
    low[i] = sum.low;
    wraps[i] = static_cast<std::int32_t>(sum.wraps);
  }
};

}  // namespace

Accumulator::Accumulator(Index cells, double range)
    : cells_{format_for(range), Array<std::int64_t>(cells), Array<std::int32_t>(cells)} {}

void Accumulator::clear(Context& ctx) {
  fill(ctx, cells_.low, 0);
  fill(ctx, cells_.wraps, 0);
}

std::vector<double> Accumulator::to_host() const {
  const auto low = read(cells_.low).on_host();
  const auto wraps = read(cells_.wraps).on_host();
  std::vector<double> sums(size());
  for (Index i = 0; i < size(); ++i) {
    if (!cells_.format.holds(low[i], wraps[i]))
      throw Error("the sum in cell " + std::to_string(i) + " is beyond the accumulator's range");
    sums[i] = cells_.format.value(low[i]);
  }
  return sums;
}

void sum_over_ranks(Context& /*ctx*/, const Communicator& communicator, Accumulator& cells) {
  detail::ProcessGroup* group = detail::group_of(communicator);
  if (group == nullptr) return;
  detail::collectively(group, [&] {
    const auto low = update(detail::cells_of(cells).low).on_host();
    const auto wraps = update(detail::cells_of(cells).wraps).on_host();
    std::vector<WideCell> wide(cells.size());
    for (Index i = 0; i < cells.size(); ++i) wide[i] = {low[i], wraps[i]};
    const auto range = detail::same_bits<std::uint64_t>(cells.range());
    join_elements(*group, detail::Signature().with(range), std::span(wide), std::plus<>());
    for (Index i = 0; i < cells.size(); ++i) {
      low[i] = wide[i].low;
      wraps[i] = static_cast<std::int32_t>(wide[i].wraps);
    }
  });
}

void sum_over_ranks(Context& /*ctx*/, const Communicator& communicator, Array<Tally>& cells) {
  detail::ProcessGroup* group = detail::group_of(communicator);
  if (group == nullptr) return;
  detail::collectively(group, [&] {
    const auto tallies = update(cells).on_host();
    join_elements(*group, detail::Signature().with("tallies"),
                  std::span(tallies.data(), tallies.size()), std::plus<>());
  });
}

void detail::add_back(Context& ctx, UntypedHalo& halo, const Accumulator& copies,
                      Accumulator& owned) {
  on_ranks_of(halo.layout(), [&] {
    if (copies.range() != owned.range())
      throw UsageError("add_back: the accumulators' ranges differ");
    Storage* wide = scratch_storage(ctx, copies.size() * sizeof(WideCell));
    for_each(ctx, {copies.size(), "add_back: widen"}, read(cells_of(copies).low),
             read(cells_of(copies).wraps), Access<WideCell>(wide, copies.size(), Intent::write),
             Widen{});
    const Returned returned =
        halo.send_back(ctx, wide, copies.size(), owned.size(), sizeof(WideCell), alignof(WideCell),
                       same_bits<std::uint64_t>(owned.range()));
    for_each(ctx, {returned.targets.size(), "add_back"},
             ReturnedValues<WideCell>::argument(returned), update(cells_of(owned).low),
             update(cells_of(owned).wraps), AddReturnedCells{});
  });
}

}  // namespace ferrule
