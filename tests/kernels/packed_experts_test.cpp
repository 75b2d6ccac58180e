#include "kernels/gemm/hopper/packed_experts.hpp"

#include <set>

#include "support/helpers.hpp"

namespace warpgauge::gemm::hopper {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Experts qwen(int64_t tokens) { return {DType::int4, tokens, 2048, 768, 128, 8}; }
Experts mixtral(int64_t tokens) { return {DType::int4, tokens, 4096, 14'336, 8, 2}; }

TEST(PackedExperts, AThreadHasGateAndUpOfTheColumnThatItStores) {
  constexpr int64_t kFfn = 384;
  for (int64_t first = 0; first < 2 * kFfn; first += 16) {
    for (int64_t upper = 0; upper < 8; ++upper) {
      EXPECT_EQ(gated_column(first + upper, kFfn), first / 2 + upper);
      EXPECT_EQ(gated_column(first + upper + 8, kFfn), kFfn + first / 2 + upper);
    }
  }
}

TEST(PackedExperts, ATileWidensWithAnExpertsShareOfTheTokens) {
  EXPECT_EQ(rows_in_tile(qwen(1)), 16);
  EXPECT_EQ(rows_in_tile(qwen(128)), 16);
  EXPECT_EQ(rows_in_tile(qwen(256)), 32);
  EXPECT_EQ(rows_in_tile(qwen(4096)), 64);
  EXPECT_EQ(rows_in_tile(mixtral(4096)), 128);
  EXPECT_EQ(rows_in_tile({DType::int4, 16, 128, 128, 4, 4}), 16);
  EXPECT_EQ(rows_in_tile({DType::bf16, 1, 2048, 768, 128, 8}), 128);
}

TEST(PackedExperts, TheListHasRoomWhenEachExpertsLastTileHasOneRow) {
  for (const int64_t tokens : {16, 128, 256, 4096, 16'384}) {
    const Experts layer = qwen(tokens);
    const int64_t left = tokens * layer.top_k - layer.experts;
    EXPECT_GE(most_row_tiles(layer), layer.experts + left / rows_in_tile(layer)) << tokens;
  }
}

TEST(PackedExperts, TheSmallCasesMeetEveryWidthWithSkewedRouting) {
  const Benchmark& moe = find_benchmark("gemm/moe");
  std::set<int> widths;
  for (const Params& given : moe.sizes.by_class(SizeClass::small, DType::int4)) {
    const Params params = moe.complete(given);
    if (params.text("routing") != "skewed") continue;
    widths.insert(rows_in_tile({.dtype = DType::int4,
                                .tokens = params.shape()[0],
                                .experts = params.integer("experts"),
                                .top_k = params.integer("k")}));
  }
  EXPECT_THAT(widths, ElementsAre(16, 32, 64, 128));
}

TEST(PackedExperts, RepackedWeightsHaveAWordForEachGroupWhateverTheTokens) {
  constexpr int64_t kWeights = int64_t{128} * 3 * 2048 * 768;
  for (const int64_t tokens : {1, 4096}) {
    Experts layer = qwen(tokens);
    EXPECT_EQ(experts_kernel(layer).preparation.size_bytes, kWeights / 2 + kWeights / 128 * 4);
    layer.group = 32;
    EXPECT_EQ(experts_kernel(layer).preparation.size_bytes, kWeights / 2 + kWeights / 32 * 4);
  }
}

TEST(PackedExperts, ALayerOffATileIsRefusedWithTheRule) {
  const auto refusal = [](int64_t hidden, int64_t ffn, int64_t group) -> std::string {
    try {
      experts_kernel({DType::int4, 5, hidden, ffn, 8, 2, group});
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::unsupported);
      return error.what();
    }
    return "";
  };
  EXPECT_THAT(refusal(256, 192, 64), HasSubstr("both widths to be multiples of 128"));
  EXPECT_THAT(refusal(192, 256, 64), HasSubstr("both widths to be multiples of 128"));
  EXPECT_THAT(refusal(256, 256, 16), HasSubstr("the group to be a multiple of 32"));
}

}  // namespace
}  // namespace warpgauge::gemm::hopper
