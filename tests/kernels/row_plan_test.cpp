#include <gtest/gtest.h>

#include "kernels/op/engine/plan.hpp"

namespace warpgauge::op {
namespace {

std::optional<int> tile_rows(int64_t rows, int64_t width, int per_vector, bool has_one_sum) {
  return staged_tile_rows({rows, width, per_vector, {}, 132}, has_one_sum);
}

TEST(RowPlan, StagesOnlyManyShortUnalignedRows) {
  EXPECT_EQ(tile_rows(1'000'003, 7, 8, true), 256);
  EXPECT_EQ(tile_rows(100'000, 7, 8, true), 128);
  EXPECT_EQ(tile_rows(1'000'003, 7, 4, false), 128);
  EXPECT_FALSE(tile_rows(1'000'003, 7, 4, true));
  EXPECT_FALSE(tile_rows(1'000'003, 8, 8, true));
  EXPECT_FALSE(tile_rows(1000, 7, 8, true));
}

TEST(RowPlan, AStagedTileFitsTheKernelAndAnyCard) {
  for (const int per_vector : {4, 8}) {
    for (int64_t width = 1; width <= 100; ++width) {
      const int rows = tile_rows(10'000'000, width, per_vector, false).value_or(0);
      EXPECT_TRUE(rows == 0 || width <= kWidestStagedRow);
      EXPECT_EQ(rows % kStagedThreads, 0);
      EXPECT_LE(rows * width * 16 / per_vector, 48 * 1024);
    }
  }
}

}  // namespace
}  // namespace warpgauge::op
