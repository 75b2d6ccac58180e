#include <set>
#include <tuple>

#include "kernels/gemm/hopper/hopper.hpp"
#include "kernels/gemm/hopper/plan.hpp"
#include "support/helpers.hpp"

namespace warpgauge::gemm::hopper {
namespace {

using ::testing::HasSubstr;
constexpr Card kH200{132, {0, 132, 66, 39, 30, 22, 17, 15, 15}};
constexpr Card kWithoutClusters{132, {0, 132}};
constexpr Card kSlice{16, {0, 16, 8, 5, 4, 3, 2, 2, 2}};

Task bf16(int64_t m, int64_t n, int64_t k) {
  return {.m = m, .n = n, .steps = k / 64, .is_16_bit_nt = true};
}

Plan best(const Task& task, const Card& card = kH200) { return plans_for(task, card).at(0); }

void expect_each_tile_once(const Task& task, const Plan& plan) {
  const bool is_swapped = task.math == Math::unpacked;
  const int64_t place_rows = int64_t{kTileRows} * (plan.pairing == Pairing::shares_b ? 2 : 1);
  const int64_t place_columns =
      int64_t{plan.tile_columns} * (plan.pairing == Pairing::shares_a ? 2 : 1);
  const auto [rows, columns] = is_swapped ? std::pair{task.n, task.m} : std::pair{task.m, task.n};
  const Sweep sweep(plan);
  std::set<std::tuple<int, int, int>> seen;
  for (int i = 0; i < plan.places; ++i) {
    const Place place = sweep.place(i);
    ASSERT_LT(place.matrix, task.batch);
    ASSERT_LT(place.row * place_rows, rows);
    ASSERT_LT(place.column * place_columns, columns);
    seen.emplace(place.matrix, place.row, place.column);
  }
  EXPECT_EQ(std::ssize(seen), task.batch * plan.down * plan.across);
  EXPECT_GE(plan.down * place_rows, rows);
  EXPECT_GE(plan.across * place_columns, columns);
}

void expect_it_fits(const Task& task, const Card& card, const Plan& plan) {
  EXPECT_EQ(plan.blocks % plan.cluster(), 0);
  EXPECT_LE(plan.blocks / plan.cluster(), card.clusters.at(plan.cluster()) * plan.blocks_per_sm);
  EXPECT_GE(plan.steps, plan.parts());
  if (plan.parts() == 1) return;
  EXPECT_EQ(plan.blocks, plan.places * plan.slices * plan.cluster());
  const int64_t warps = int64_t{8} * (plan.slices - 1) * plan.places * plan.pair();
  if (warps == 0) return;
  EXPECT_LE(warps, kMostSlicedWarps);
  EXPECT_LE(int64_t{8} * kMostSlicedWarps + warps * 16 * plan.tile_columns * 4,
            task.workspace_bytes());
}

TEST(GemmPlan, EveryPlanVisitsEachTileOnceAndFitsItsCardAndWorkspace) {
  for (const int64_t m : {1, 128, 129, 384, 3001, 4224}) {
    for (const int64_t n : {8, 200, 5128}) {
      for (const Card& card : {kH200, kWithoutClusters, kSlice}) {
        for (const Math math : {Math::direct, Math::unpacked}) {
          const Task task{math, m, n, m % 2 == 0 ? 3 : 1000, m % 3 + 1, math == Math::direct};
          const std::vector<Plan> plans = plans_for(task, card);
          ASSERT_FALSE(plans.empty());
          for (const Plan& plan : plans) {
            expect_each_tile_once(task, plan);
            expect_it_fits(task, card, plan);
          }
        }
      }
    }
  }
}

TEST(GemmPlan, TakesNarrowerTilesWhereWideOnesWouldLeaveSmsIdle) {
  EXPECT_EQ(best(bf16(4096, 4096, 4096)).tile_columns, 256);
  EXPECT_EQ(best(bf16(512, 6144, 4096)).tile_columns, 192);
  EXPECT_EQ(best(bf16(1024, 1024, 1024)).tile_columns, 64);
}

TEST(GemmPlan, PairsBlocksOnlyWhereClustersAreAllowed) {
  EXPECT_EQ(best(bf16(4096, 4096, 4096)).cluster(), 2);
  EXPECT_EQ(best(bf16(4096, 4096, 4096), kWithoutClusters).cluster(), 1);
}

TEST(GemmPlan, SplitsALongKWhereTilesAreFew) {
  EXPECT_EQ(best(bf16(16, 4096, 4096)).splits, 2);
  EXPECT_EQ(best(bf16(16, 4096, 256)).parts(), 1);
  EXPECT_EQ(best(bf16(4096, 4096, 65'536)).parts(), 1);
  EXPECT_EQ(bf16(4096, 4096, 65'536).workspace_bytes(), 0);
  EXPECT_GT(best(bf16(256, 256, 65'536)).slices, 1);
  EXPECT_GT(best(bf16(256, 256, 65'536)).blocks, 90);
}

TEST(GemmPlan, NamesTheRuleThatACaseBreaks) {
  const auto refusal = [](const Product& wanted) {
    return testing::error_from([&] { (void)hopper_kernel(wanted); }, ErrorKind::unsupported);
  };
  EXPECT_THAT(refusal({.dtype = DType::bf16, .m = 1000, .n = 999, .k = 64}),
              HasSubstr("N = 999 is not a multiple of 8"));
  EXPECT_THAT(refusal({.dtype = DType::bf16, .m = 1, .n = 1, .k = 1}), HasSubstr("K = 1"));
  EXPECT_THAT(refusal({.dtype = DType::int8, .m = 16, .n = 16, .k = 16}), HasSubstr("fp16, bf16"));
}

}  // namespace
}  // namespace warpgauge::gemm::hopper
