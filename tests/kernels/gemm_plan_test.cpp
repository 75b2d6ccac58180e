#include <set>
#include <tuple>

#include "kernels/gemm/hopper/plan.hpp"
#include "support/helpers.hpp"

namespace warpgauge::gemm::hopper {
namespace {

using ::testing::HasSubstr;
constexpr int kSms = 132;

Product product(int64_t m, int64_t n, int64_t batch = 1) {
  return {.dtype = DType::bf16, .m = m, .n = n, .k = 64, .batch = batch};
}

void expect_each_tile_once(const Product& wanted, const Plan& plan) {
  std::set<std::tuple<int, int, int>> seen;
  for (int i = 0; i < plan.places; ++i) {
    const Place place = plan.place(i);
    ASSERT_LT(place.matrix, wanted.batch);
    ASSERT_LT(int64_t{place.row} * plan.cluster * kTileRows, wanted.m);
    ASSERT_LT(int64_t{place.column} * plan.tile_columns, wanted.n);
    seen.emplace(place.matrix, place.row, place.column);
  }
  EXPECT_EQ(std::ssize(seen), wanted.batch * plan.down * plan.across);
  EXPECT_GE(int64_t{plan.down} * plan.cluster * kTileRows, wanted.m);
  EXPECT_GE(int64_t{plan.across} * plan.tile_columns, wanted.n);
  EXPECT_LE(plan.blocks, kSms);
  EXPECT_EQ(plan.blocks % plan.cluster, 0);
}

TEST(GemmPlan, VisitsEachTileOnce) {
  for (const int64_t m : {1, 128, 129, 384, 3001, 4224, 9000}) {
    for (const int64_t n : {8, 200, 3072, 5128}) {
      for (const int cluster : {1, 16}) {
        const Product wanted = product(m, n, m % 3 + 1);
        expect_each_tile_once(wanted, plan_product(wanted, kSms, cluster));
      }
    }
  }
}

TEST(GemmPlan, TakesNarrowerTilesWhereWideOnesWouldLeaveSmsIdle) {
  const auto columns = [](int64_t side) {
    return plan_product(product(side, side), kSms, 16).tile_columns;
  };
  EXPECT_EQ(columns(4096), 256);
  EXPECT_EQ(columns(3072), 192);
  EXPECT_EQ(columns(1024), 64);
}

TEST(GemmPlan, PairsBlocksOnlyWhereClustersAreAllowed) {
  EXPECT_EQ(plan_product(product(4096, 4096), kSms, 16).cluster, 2);
  EXPECT_EQ(plan_product(product(4096, 4096), kSms, 1).cluster, 1);
}

TEST(GemmPlan, SplitsALongKWhereTilesAreFew) {
  const auto plan = [](int64_t m, int64_t n, int64_t k, int cluster = 16) {
    return plan_product({.dtype = DType::bf16, .m = m, .n = n, .k = k}, kSms, cluster);
  };
  EXPECT_EQ(plan(16, 4096, 4096).splits, 2);
  EXPECT_EQ(plan(16, 4096, 4096).blocks, 128);
  EXPECT_EQ(plan(16, 4096, 4096, 1).splits, 1);
  EXPECT_EQ(plan(16, 4096, 512).splits, 1);
  EXPECT_EQ(plan(4096, 4096, 65'536).splits, 1);

  const Plan uneven = plan(136, 72, 8264);
  EXPECT_EQ(uneven.splits, 8);
  EXPECT_EQ(plan(136, 72, 8264, 4).splits, 4);
  EXPECT_EQ(uneven.steps, 17);
  EXPECT_EQ(uneven.blocks, uneven.places * 8);
}

TEST(GemmPlan, NamesTheRuleThatACaseBreaks) {
  const auto refusal = [](const Product& wanted) {
    return testing::error_from([&] { require_support(wanted); }, ErrorKind::unsupported);
  };
  EXPECT_THAT(refusal(product(1000, 999)), HasSubstr("N = 999 is not a multiple of 8"));
  EXPECT_THAT(refusal({.dtype = DType::bf16, .m = 1, .n = 1, .k = 1}), HasSubstr("K = 1"));
  EXPECT_THAT(refusal({.dtype = DType::int8, .m = 16, .n = 16, .k = 16}), HasSubstr("fp16, bf16"));
}

}  // namespace
}  // namespace warpgauge::gemm::hopper
