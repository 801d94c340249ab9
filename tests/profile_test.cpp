#include <algorithm>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/runtime/profile.hpp>
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace {

DEVICE_TEST(Profile, CountsCallsFlopsBytesAndCopies) {
  const Index n = 10'000;
  const fr::Vector<double> x(std::vector<double>(n, 1));
  fr::Vector<double> y(n);
  const fr::Diagonal<double> d{fr::Vector<double>(n)};
  const fr::Profile profile(ctx);
  {
    const fr::ProfileScope scope(ctx, "outer");
    for (int k = 0; k < 300; ++k) adot(ctx, d, x, y);
    fill(ctx, y, 2);
    (void)y.to_host();
  }
  const std::vector<fr::ProfileEntry> entries = profile.entries();
  const auto adots = std::ranges::find(entries, "adot", &fr::ProfileEntry::name);
  ASSERT_NE(adots, entries.end());
  EXPECT_EQ(adots->calls, 300);
  EXPECT_EQ(adots->depth, 1);
  EXPECT_EQ(adots->flops, 3 * n * 300);
  EXPECT_EQ(adots->bytes, 24 * n * 300);
  EXPECT_GT(adots->seconds, 0);
  const fr::ProfileEntry& outer = entries.front();
  EXPECT_EQ(outer.name, "outer");
  EXPECT_EQ(outer.flops, adots->flops);
  EXPECT_GE(outer.seconds, adots->seconds);
  EXPECT_EQ(outer.copies, ctx.device().kind() == fr::DeviceKind::host ? 0 : 2);
  EXPECT_EQ(outer.copied_bytes, outer.copies * 8 * n);
  EXPECT_EQ(adots->bandwidth_share > 0, ctx.device().kind() == fr::DeviceKind::cuda ||
                                            ctx.device().kind() == fr::DeviceKind::hip);
  EXPECT_TRUE(support::contains(profile.table(), "\n  adot"));
}

DEVICE_TEST(Profile, AUsersNameStaysTextInTheTrace) {
  const fr::Profile profile(ctx);
  const char* name = "a \"b\"\\\n}";
  {
    const fr::ProfileScope scope(ctx, name);
  }
  {
    const fr::ProfileScope scope(ctx, "not UTF-8: \xff");
  }
  const auto events = nlohmann::json::parse(profile.trace()).at("traceEvents");
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(events[1].at("name"), name);
  EXPECT_EQ(events[1].at("ph"), "X");
}

}  // namespace
