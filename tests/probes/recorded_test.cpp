// Inference on the curves of a real card, whose answers are known from its datasheet.

#include "probes/curves.hpp"
#include "probes/h100.hpp"
#include "probes/memory/findings.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using memory::NamedLevel;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::Ge;
using ::testing::IsEmpty;
using ::testing::Le;
using ::testing::Optional;
using ::testing::SizeIs;

auto named(const char* name) { return Field(&NamedLevel::name, name); }
auto between(double least, double most) { return Optional(AllOf(Ge(least), Le(most))); }

std::vector<NamedLevel> levels_of(std::string_view points, double from = 0, double to = 1e18) {
  Curve curve = parse_curve(points);
  std::erase_if(curve, [&](const Point& point) { return point.x < from || point.x > to; });
  return memory::name_levels(curve, 50 * kMiB);
}

TEST(H100, LatencyGivesL1BothPartsOfL2AndDram) {
  const auto levels = levels_of(h100::kLatencyCa);
  ASSERT_THAT(levels, ElementsAre(named("l1"), named("l2_near"), named("l2"), named("dram")));
  EXPECT_NEAR(levels[0].level.value, 32, 0.1);
  EXPECT_THAT(levels[0].level.knee_x, between(220 * kKi, 256 * kKi));
  EXPECT_NEAR(levels[1].level.value, 283, 2);
  EXPECT_THAT(levels[1].level.knee_x, between(0.85 * 25 * kMi, 1.15 * 25 * kMi));
  EXPECT_NEAR(levels[2].level.value, 526, 2);
  EXPECT_THAT(levels[2].level.knee_x, between(0.85 * 50 * kMi, 1.15 * 50 * kMi));
  EXPECT_NEAR(levels[3].level.value, 686, 2);
  EXPECT_EQ(memory::describe_extent(levels[2].level), "up to about 49 MiB");
  EXPECT_EQ(memory::describe_extent(levels[3].level), "from 56 MiB on");
}

TEST(H100, APartOfTheCurveNamesOnlyTheLevelsThatItShows) {
  EXPECT_THAT(levels_of(h100::kLatencyCa, 0, 128 * kKi), IsEmpty());
  EXPECT_THAT(levels_of(h100::kLatencyCa, 0, 16 * kMi), ElementsAre(named("l1"), named("l2")));
  EXPECT_THAT(levels_of(h100::kLatencyCa, kMi),
              ElementsAre(named("l2_near"), named("l2"), named("dram")));
  EXPECT_THAT(levels_of(h100::kLatencyCa, 0, 72 * kMi),
              ElementsAre(named("l1"), named("l2_near"), named("l2"), named("dram")));
}

TEST(H100, StreamingLoadsLeaveNoLevelOfL2) {
  const auto levels = levels_of(h100::kLatencyCs);
  ASSERT_THAT(levels, ElementsAre(named("l1"), named("dram")));
  EXPECT_NEAR(levels[0].level.value, 32, 0.1);
  EXPECT_NEAR(levels[1].level.value, 684, 4);
}

TEST(H100, CurvesFromAColdCacheHaveNoKnee) {
  EXPECT_THAT(levels_of(h100::kLatencyDram), IsEmpty());
  EXPECT_THAT(levels_of(h100::kColdBandwidth), IsEmpty());
}

TEST(H100, BandwidthFallsThroughL1L2AndDram) {
  const auto levels = levels_of(h100::kBandwidth);
  ASSERT_THAT(levels, ElementsAre(named("l1"), named("l2"), named("dram")));
  EXPECT_NEAR(levels[0].level.value, 30'670, 50);
  EXPECT_THAT(levels[0].level.knee_x, between(220 * kKi, 288 * kKi));
  EXPECT_NEAR(levels[1].level.value, 8000, 150);
  EXPECT_THAT(levels[1].level.knee_x, between(32 * kMi, 50 * kMi));
  EXPECT_NEAR(levels[2].level.value, 3188, 10);
}

TEST(H100, TheFirstTlbReaches256MiB) {
  const auto levels = find_levels(parse_curve(h100::kTlb), memory::kTlbFlatness);
  ASSERT_THAT(levels, SizeIs(2));
  EXPECT_THAT(levels[0].knee_x, between(0.9 * 256 * kMi, 1.1 * 256 * kMi));
  EXPECT_NEAR(levels[1].value - levels[0].value, 10, 1);
}

TEST(H100, TheFirstConstantCacheHolds2KiB) {
  const auto levels = find_levels(parse_curve(h100::kConstant));
  ASSERT_THAT(levels, ElementsAre(Field(&Level::value, 28), Field(&Level::value, 98)));
  EXPECT_THAT(levels[0].knee_x, between(2 * kKi, 2.1 * kKi));
}

TEST(H100, ASectorIs32BytesAndALine128) {
  EXPECT_EQ(find_saturation(parse_curve(h100::kSector)), 32);
  Curve room_for_each_node = parse_curve(h100::kLine);
  for (Point& point : room_for_each_node) point.y = 1 / point.y;
  EXPECT_EQ(find_saturation(room_for_each_node), 128);
}

TEST(H100, SharedMemoryHas32BanksAndAConflictCostsTwoCycles) {
  const auto banks = find_banks(parse_curve(h100::kSharedLatency));
  ASSERT_TRUE(banks);
  EXPECT_EQ(banks->count, 32);
  EXPECT_NEAR(banks->cost.slope, 2, 0.01);
}

TEST(H100, DispatchIsALineOnceEverySmIsFull) {
  Curve curve = parse_curve(h100::kDispatch);
  std::erase_if(curve, [](const Point& point) { return point.x < 8 * 132; });
  const auto line = fit_line(curve);
  ASSERT_TRUE(line);
  EXPECT_NEAR(line->intercept, 1.01, 0.02);
  EXPECT_NEAR(line->slope, 0.6e-3, 0.01e-3);
}

TEST(H100, TheLinesOfAnSmPartIntoNearAndFarAndNoFurther) {
  const std::vector<double> near = parse_values(h100::kNearLines);
  const std::vector<double> far = parse_values(h100::kFarLines);
  std::vector<double> all = far;
  all.insert(all.end(), near.begin(), near.end());
  EXPECT_THAT(find_split(all), between(std::ranges::max(near), std::ranges::min(far)));
  EXPECT_EQ(find_split(near), std::nullopt);
  EXPECT_EQ(find_split(far), std::nullopt);
}

}  // namespace
}  // namespace warpgauge::testing
