#include <ferrule/parallel.hpp>
#include <numeric>

#include "support.hpp"

using fr::All;
using fr::Interval;
using fr::Span;
using support::Mix;

namespace {

fr::Array<int> numbers(Index size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return fr::Array<int>(std::move(values));
}

}  // namespace

DEVICE_TEST(View, SlicesAndFixedExtentsFindTheirElements) {
  const fr::Array<int> all = numbers(Index{3} * 4 * 5);
  fr::Array<Index> found(10);
  fr::for_each(
      ctx, 1, fr::view<4, 5>(read(all), 3), write(found),
      FERRULE_LAMBDA(Index, fr::View<const int[4][5], 1> u, Span<Index> out) {
        const fr::View<const int[4][5]> plane = u[2];
        const fr::Slice<const int, 2> inner = u.slice(Interval(1, 3), 2, Interval(1, 4));
        const fr::View<const int, 2> flat(u.span().subspan(10, 12), 3, 4);
        const Index values[] = {u(1, 2, 3),
                                plane(1, 1),
                                u[1][3][4],
                                u.slice(All{}, 1, 2)[2],
                                inner(1, 2),
                                inner.extent(1),
                                inner.slice(0, All{})[1],
                                flat[2][1],
                                u.extent(0),
                                plane.extent(1)};
        for (int k = 0; k < 10; ++k) out[k] = values[k];
      });
  EXPECT_EQ(found.to_host(), (std::vector<Index>{33, 46, 39, 47, 53, 3, 32, 19, 3, 5}));
  EXPECT_THROW((void)fr::view<7>(read(all), 9), fr::UsageError);
}

struct ItsIndex {
  Index culprit = INT64_MIN;

  FERRULE_INLINE std::uint64_t operator()(Index i) const {
    if (i == culprit) FERRULE_THROW("on purpose");
    return i;
  }
};

DEVICE_TEST(Range, AnIntervalStartsAnywhere) {
  const fr::Reduction<std::uint64_t, Mix> mix{5, {}};
  for (const Interval items : {Interval(3, 4), Interval(-700, 9), Interval(1001, 70'000)}) {
    EXPECT_EQ(fr::reduce(ctx, items, mix, ItsIndex{}),
              support::tree(items.begin, items.size(), ItsIndex{}, Mix{}));
    try {
      fr::for_each(ctx, {items, "shifted"}, ItsIndex{items.begin});
      ctx.synchronize();
      ADD_FAILURE() << "nothing was thrown";
    } catch (const fr::KernelError& error) {
      EXPECT_EQ(error.index(), items.begin);
    }
  }
  EXPECT_EQ(fr::reduce(ctx, Interval(9, 2), mix, ItsIndex{}), 5U);
}

DEVICE_TEST(Range, ABoxHasFourDimensions) {
  const fr::Box box({1, 4}, {-2, 3}, 7, {10, 21});
  EXPECT_EQ(box.size(), 3 * 5 * 7 * 11);
  const auto position = FERRULE_LAMBDA(Index l, Index k, Index j, Index i) {
    return static_cast<std::uint64_t>((((l - 1) * 5 + k + 2) * 7 + j) * 11 + i - 10);
  };
  EXPECT_EQ(fr::reduce(ctx, box, fr::Reduction{std::uint64_t{5}, Mix{}}, position),
            support::tree(0, box.size(), ItsIndex{}, Mix{}));
}

DEVICE_TEST(Access, AnIntentOnAPartKeepsTheRest) {
  fr::Array<int> x = numbers(8);
  fr::for_each(
      ctx, 3, read(x, {5, 8}), write(x, {1, 4}),
      FERRULE_LAMBDA(Index i, Span<const int> from, Span<int> to) {
        to[i] = from[i] * static_cast<int>(to.size());
      });
  write(x, {7, 8}).on_host()[0] = -1;
  EXPECT_EQ(x.to_host(), (std::vector<int>{0, 15, 18, 21, 4, 5, 6, -1}));
  for (const Interval part : {Interval(-1, 2), Interval(3, 2), Interval(9)})
    EXPECT_THROW((void)update(x, part), fr::UsageError);
}
