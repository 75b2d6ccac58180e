// gemm/moe: a whole layer of experts from given routing: gather, gate and up, SwiGLU, down, and the
// weighted sum.

#include <span>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/peer_libraries.hpp"
#include "kernels/gemm/moe/reference.hpp"
#include "kernels/gemm/moe/routing.cuh"
#include "kernels/gemm/packed_weights.cuh"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/gemm/sizes.hpp"
#include "measure/inputs/own_generator.cuh"

namespace warpgauge::gemm::moe {
namespace {

constexpr int64_t kMostExperts = 65'536;
constexpr int64_t kMostGroup = int64_t{1} << 24;
/// From this size on, the calls share one copy of the weights. Each routes to other experts, and an
/// L2 holds under 2% of them.
constexpr int64_t kSharedBytes = 4 * kGiB;

Experts experts_of(const Params& params) {
  const auto [tokens, hidden, ffn] = three_extents(params, "tokens x hidden x ffn");
  const int64_t experts = params.integer("experts");
  const int64_t top_k = params.integer("k");
  if (top_k > experts)
    throw usage_error(fmt::format("k must be at most experts = {}, not {}", experts, top_k));
  Experts layer{params.dtype(), tokens, hidden, ffn, experts, top_k};
  if (layer.dtype != DType::int4) return layer;
  layer.group = params.integer("group");
  if (hidden % layer.group != 0 || ffn % layer.group != 0) {
    throw usage_error(fmt::format("group must divide hidden = {} and ffn = {}, not {}", hidden, ffn,
                                  layer.group));
  }
  return layer;
}

/// Only int4 has a group.
void resolve_group(Params& params) {
  if (params.dtype() == DType::int4) return;
  Params kept;
  for (const auto& [name, value] : params) {
    if (name != "group") kept.set(name, value);
  }
  params = kept;
}

/// Activations that quantize_fp8 keeps exactly, so that the tolerance need not allow for it. Each
/// block is e4m3 values, of which one is 448, times a scale of 4 bits. bf16 holds the product.
struct OnFp8Grid {
  int64_t width;

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    const int64_t column = i % width;
    const int64_t place = column % kScaleBlock;
    const int64_t left = width - (column - place);
    const uint64_t of_block = random_bits(~from.key, i - place);
    const float normal = near_normal(random_bits(from.key, i));
    const int64_t amax_at =
        static_cast<int64_t>(of_block >> 32U) % (left < kScaleBlock ? left : kScaleBlock);
    const float value =
        place == amax_at ? copysignf(448, normal) : round_to(DType::fp8, 128 * normal);
    return value * static_cast<double>(4 + of_block % 9) / 1024;
  }
};

/// Gate, up and an expert's output are about as large as what they are made from.
void add_weights(const Experts& layer, std::vector<Input>& inputs) {
  const bool is_fp8 = layer.dtype == DType::fp8;
  const Shape w13{layer.experts, checked_mul(2, layer.ffn), layer.hidden};
  const Shape w2{layer.experts, layer.hidden, layer.ffn};
  const bool shared = size_in_bytes(layer.dtype, w2) >= kSharedBytes / 3;
  std::vector<Input> scales;
  for (const auto& [name, shape] : {std::pair{"w13", w13}, {"w2", w2}}) {
    const float size = 1 / std::sqrt(static_cast<float>(shape[2]));
    inputs.push_back({name, layer.dtype, shape, is_fp8 ? kWholeFp8Range : Fill{.scale = size},
                      Layout::contiguous, shared});
    scales.push_back({name + std::string("_scale"),
                      DType::fp32,
                      {shape[0], ceil_div(shape[1], kScaleBlock), ceil_div(shape[2], kScaleBlock)},
                      scales_about(size / kWholeFp8Range.scale),
                      Layout::contiguous,
                      shared});
  }
  if (is_fp8) inputs.insert(inputs.end(), scales.begin(), scales.end());
}

/// Scales that give 4-bit weights this size, where they and their zero points are random words.
Fill nibble_scales(double size) {
  constexpr double kVarianceOfSteps = 42.5;  // Of one random nibble less another.
  return scales_about(size / std::sqrt(kVarianceOfSteps));
}

/// Each copy of them is repacked, so sharing one would save little.
void add_packed_weights(const Experts& layer, std::vector<Input>& inputs) {
  inputs.resize(kW2Zeros + 1);
  const auto add = [&](int place, const std::string& name, int64_t n, int64_t k) {
    const int64_t groups = k / layer.group;
    inputs[place] = {name, DType::int32, {layer.experts, k, n / kPerWord}, kRandomWords};
    inputs[place + kW13Scale - kW13] = {name + "_scale",
                                        DType::bf16,
                                        {layer.experts, groups, n},
                                        nibble_scales(1 / std::sqrt(static_cast<double>(k)))};
    inputs[place + kW13Zeros - kW13] = {
        name + "_zeros", DType::int32, {layer.experts, groups, n / kPerWord}, kRandomWords};
  };
  add(kW13, "w13", checked_mul(2, layer.ffn), layer.hidden);
  add(kW2, "w2", layer.hidden, layer.ffn);
}

Problem moe_problem(const Params& params) {
  const Experts layer = experts_of(params);
  const Routing routing(layer, params.text("routing") == "skewed");
  const Shape rows{layer.tokens, layer.hidden};
  const Shape slots{layer.tokens, layer.top_k};
  const float share = 1 / static_cast<float>(layer.top_k);
  Problem problem{
      .inputs = {{"x", DType::bf16, rows},
                 {.name = "ids",
                  .dtype = DType::int32,
                  .shape = slots,
                  .generator = own_generator(routing)},
                 // None is so small that losing its expert would go unseen.
                 {"weights", DType::fp32, slots, {.scale = share / 8, .offset = share}}},
      .outputs = {{"y", DType::bf16, rows, accuracy_of(layer)}},
      .reference = layer_reference(layer)};
  if (layer.dtype == DType::fp8) problem.inputs[kX].generator = own_generator(OnFp8Grid{rows[1]});
  const bool is_packed = layer.dtype == DType::int4;
  (is_packed ? add_packed_weights : add_weights)(layer, problem.inputs);
  if (is_packed) {
    problem.notes = {"repacking the weights is not timed",
                     "PyTorch's are dequantised beforehand, so it reads four times the bytes"};
  }

  problem.streaming(6.0 * static_cast<double>(element_count(slots)) *
                    static_cast<double>(element_count({layer.hidden, layer.ffn})));
  const int64_t idle = layer.experts - routing.active();
  for (const Input& input : std::span(problem.inputs).subspan(kW13))
    problem.cost.read_bytes -= size_in_bytes(input.dtype, input.shape) / layer.experts * idle;
  problem.cost.unit = Product{.dtype = is_packed ? DType::bf16 : layer.dtype}.unit();
  problem.budget_ms = power_limited_budget_ms(problem.cost.flops);
  return problem;
}

Params layer_case(const Shape& shape, int64_t experts, int64_t top_k, bool is_skewed = false) {
  Params params{{"shape", shape}, {"experts", experts}, {"k", top_k}};
  if (is_skewed) params.set("routing", std::string("skewed"));
  return params;
}

constexpr bool kSkewed = true;

/// Each width of tile meets experts with no row, with part of a tile and with several, and groups
/// of which a stage has one, two and four.
std::vector<Params> small_packed_cases() {
  const auto in_groups = [](int64_t group, Params params) {
    params.set("group", group);
    return params;
  };
  return {layer_case({1, 128, 128}, 1, 1),
          layer_case({1, 1024, 384}, 32, 4),
          in_groups(32, layer_case({7, 256, 128}, 5, 5)),
          in_groups(64, layer_case({150, 256, 384}, 64, 4, kSkewed)),
          layer_case({100, 128, 128}, 1024, 10),
          layer_case({17, 128, 256}, 1, 1),
          in_groups(96, layer_case({90, 384, 384}, 16, 4, kSkewed)),
          layer_case({33, 256, 128}, 1, 1),
          in_groups(32, layer_case({300, 384, 256}, 8, 1, kSkewed)),
          in_groups(256, layer_case({1000, 512, 256}, 60, 6)),
          layer_case({700, 128, 256}, 2, 1),
          in_groups(64, layer_case({2051, 256, 128}, 40, 8, kSkewed)),
          in_groups(64, layer_case({65, 320, 192}, 16, 3))};
}

std::vector<Params> cases_of(SizeClass size_class, DType dtype) {
  if (size_class == SizeClass::small && dtype == DType::int4) return small_packed_cases();
  // Qwen3-30B-A3B.
  const auto qwen = [](int64_t tokens, bool is_skewed = false) {
    return layer_case({tokens, 2048, 768}, 128, 8, is_skewed);
  };
  switch (size_class) {
    case SizeClass::quick: return {qwen(16), qwen(4096)};
    case SizeClass::reference:
      return {qwen(16), qwen(256), qwen(4096), qwen(256, kSkewed), qwen(4096, kSkewed)};
    case SizeClass::small:
      return {layer_case({1, 128, 128}, 1, 1),
              layer_case({1, 1024, 384}, 32, 4),
              layer_case({7, 256, 128}, 5, 5),
              layer_case({300, 384, 256}, 8, 1, kSkewed),
              layer_case({129, 512, 384}, 8, 2, kSkewed),
              layer_case({1000, 640, 256}, 60, 6),
              layer_case({2051, 256, 128}, 64, 8, kSkewed),
              layer_case({100, 128, 128}, 1024, 10),
              layer_case({65, 320, 192}, 16, 3),
              layer_case({33, 200, 72}, 4, 2)};
    // DeepSeek-V3 and Mixtral-8x7B.
    case SizeClass::large:
      return {layer_case({8192, 7168, 2048}, 256, 8), layer_case({16'384, 4096, 14'336}, 8, 2)};
    default: return {};
  }
}

const Registration kMoe({
    .name = "gemm/moe",
    .summary = "a layer of SwiGLU experts from given routing; the shape is tokens x hidden x ffn",
    .bytes_formula =
        "3 hidden ffn s, the scales and the zero points for each expert that gets a token, and "
        "tokens (4 hidden + 8 k)",
    .flops_formula = "6 tokens k hidden ffn",
    .dtypes = {DType::bf16, DType::fp8, DType::int4},
    .parameters = {{.name = "experts",
                    .initial = int64_t{128},
                    .help = "in the layer",
                    .range = IntegerRange{1, kMostExperts}},
                   {.name = "k",
                    .initial = int64_t{8},
                    .help = "experts for each token",
                    .range = IntegerRange{1, kMostExperts}},
                   {.name = "routing",
                    .initial = std::string("even"),
                    .help = "uniformly at random, or with a few hot experts and some idle ones",
                    .choices = {"even", "skewed"}},
                   {.name = "group",
                    .initial = int64_t{128},
                    .help = "for int4, which is packed as AWQ's checkpoints are: weights along K "
                            "that share a scale and a zero point",
                    .range = IntegerRange{kPerWord, kMostGroup, kPerWord}}},
    .sizes = {cases_of, {expert_layers}},
    .problem = moe_problem,
    .native = {{"cuda", [](const Params& params) { return experts_kernel(experts_of(params)); }}},
    .in_overview = true,
    .overview_values = {{"shape", Shape{16, 2048, 768}}},
    .resolve = resolve_group,
    .display = {.table = {.columns = {metric::kFlops, metric::kBandwidth, metric::kOfCeiling,
                                      metric::kOfPeak, metric::kClock},
                          .baseline = kBestPeer,
                          .subtitle = "a layer of experts; shapes are tokens x hidden x ffn"}},
});

}  // namespace
}  // namespace warpgauge::gemm::moe
