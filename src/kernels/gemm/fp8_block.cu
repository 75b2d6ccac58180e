// gemm/fp8_block: e4m3 factors with a scale for each 1 x 128 of A and each 128 x 128 of B, as
// DeepSeek-V3 and the fp8 checkpoints of Qwen3 have them.

#include "core/peer_libraries.hpp"
#include "kernels/gemm/layers.hpp"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/gemm/product_reference.cuh"
#include "kernels/gemm/sizes.hpp"

namespace warpgauge::gemm {
namespace {

BlockScaled block_scaled_of(const Params& params) {
  const auto [m, n, k] = three_extents(params);
  return {m, n, k};
}

struct ScaledTerms {
  enum : int { kA, kAScale, kB, kBScale };

  int64_t k;
  int64_t k_blocks;

  [[nodiscard]] WG_HOST_DEVICE double a(const Io& io, int64_t, int64_t i, int64_t l) const {
    return io.in(kA, i * k + l) * io.in(kAScale, i * k_blocks + l / kScaleBlock);
  }

  [[nodiscard]] WG_HOST_DEVICE double b(const Io& io, int64_t, int64_t l, int64_t j) const {
    return io.in(kB, j * k + l) * io.in(kBScale, j / kScaleBlock * k_blocks + l / kScaleBlock);
  }

  WG_HOST_DEVICE static void judge(const Io& io, int64_t index, const Dot& dot) {
    io.expect(0, index, dot.sum, dot.scale());
  }
};

Problem fp8_block_problem(const Params& params) {
  const auto [m, n, k] = block_scaled_of(params);
  const int64_t k_blocks = ceil_div(k, kScaleBlock);
  const Fill scales = scales_about(1 / kWholeFp8Range.scale);
  return product_problem(
      {.dtype = DType::fp8, .accumulator = AccumulatorType::promoted, .m = m, .n = n, .k = k},
      {{"a", DType::fp8, {m, k}, {.scale = kWholeFp8Range.scale, .reduced_width = k}},
       {"a_scale", DType::fp32, {m, k_blocks}, scales},
       {"b", DType::fp8, {n, k}, kWholeFp8Range},
       {"b_scale", DType::fp32, {ceil_div(n, kScaleBlock), k_blocks}, scales}},
      product_reference({1, m, n, k}, ScaledTerms{k, k_blocks}));
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick: return {{16, 4096, 7168}, {4096, 4096, 7168}};
    case SizeClass::reference:
      return {{16, 4096, 7168}, {128, 4096, 7168}, {4096, 4096, 7168},
              {16, 7168, 2048}, {128, 7168, 2048}, {4096, 7168, 2048}};
    case SizeClass::small:
      return {{1, 8, 16},       {1, 4096, 4096},    {7, 136, 144},    {128, 128, 128},
              {72, 200, 400},   {33, 2112, 7168},   {257, 576, 1536}, {1000, 1000, 1008},
              {64, 64, 16'384}, {3001, 5128, 1056}, {100, 99, 130}};
    case SizeClass::large: return {{16'384, 16'384, 16'384}, {65'544, 65'544, 128}};
    default: return {};
  }
}

const Registration kFp8Block({
    .name = "gemm/fp8_block",
    .summary = "C = A B in e4m3, scaled in blocks of 1x128 and 128x128; the shape is MxNxK",
    .bytes_formula = "M K + N K + 2 M N, and 4 for each scale",
    .flops_formula = "2 M N K",
    .dtypes = {DType::fp8},
    .sizes = {by_shapes(shapes_of), linear_layers(Tokens::as_rows)},
    .problem = fp8_block_problem,
    .native = {{"cuda",
                [](const Params& params) { return block_scaled_kernel(block_scaled_of(params)); }}},
    .in_overview = true,
    .overview_values = {{"shape", Shape{4096, 4096, 7168}}},
    .display = {.table = {.columns = {metric::kFlops, metric::kBandwidth, metric::kOfCeiling,
                                      metric::kOfPeak, metric::kClock},
                          .baseline = kBestPeer,
                          .subtitle = "e4m3 with block scales; shapes are MxNxK"}},
});

}  // namespace
}  // namespace warpgauge::gemm
