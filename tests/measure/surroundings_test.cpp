#include "measure/timing/surroundings.hpp"

#include "core/marks.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

using namespace std::chrono_literals;

/// A card that gives one reason for its next `left` readings.
struct Card {
  int left = 0;
  std::string reason = kPowerCap;

  std::vector<std::string> operator()() {
    if (left == 0) return {};
    --left;
    return {reason};
  }
};

TEST(Rest, WaitsForAPowerCapToLiftBetweenBenchmarksOnly) {
  Card card;
  Rest rest(std::ref(card), 1h);
  rest.before("gemm/gemm");
  card.left = 3;
  rest.before("gemm/gemm");
  EXPECT_EQ(card.left, 3);
  rest.before("instruction/fma");
  EXPECT_EQ(card.left, 0);
}

TEST(Rest, DoesNotWaitForOtherReasons) {
  Card card{3, "clock_setting"};
  Rest(std::ref(card), 1h).before("op/add");
  EXPECT_EQ(card.left, 2);
}

TEST(Rest, GivesUpForGoodOnACapThatStays) {
  Card card{1000};
  Rest rest(std::ref(card), 30ms);
  rest.before("op/add");
  card.left = 1000;
  rest.before("op/mul");
  EXPECT_EQ(card.left, 999);
}

TEST(Marks, ARowIsMarkedBusyOnce) {
  Result row{.notes = {"launch-bound"}};
  mark_busy(row);
  mark_busy(row);
  EXPECT_THAT(row.notes, ::testing::ElementsAre("launch-bound", "the GPU was busy"));
}

TEST(Marks, ACardThatNvmlDoesNotKnowIsNotMarked) {
  const auto rows = marked_if_shared(Sensors("GPU-none"), [] { return std::vector<Result>(1); });
  ASSERT_EQ(rows.size(), 1);
  EXPECT_FALSE(is_busy(rows.front()));
}

}  // namespace
}  // namespace warpgauge
