#include "kernels/step/inputs.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/product_problem.hpp"
#include "kernels/quant/random_blocks.hpp"
#include "kernels/step/tensors.hpp"
#include "measure/inputs/own_generator.cuh"

namespace warpgauge::step {
namespace {

/// Twice the angle of a point with whole coordinates, which the host and the GPU work out alike.
struct Rotations {
  int64_t half;

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    const bool is_sine = i / half % 2 == 1;
    const uint64_t bits = random_bits(from.key, is_sine ? i - half : i);
    const auto odd = [](uint64_t some) { return 2 * static_cast<int64_t>(some % 4096) - 4095; };
    const int64_t a = odd(bits);
    const int64_t b = odd(bits >> 32U);
    return static_cast<float>(static_cast<double>(is_sine ? 2 * a * b : a * a - b * b) /
                              static_cast<double>(a * a + b * b));
  }
};

struct LayerNorms {
  int64_t in_layer;
  int64_t hidden;
  float before_attention;  ///< The size of that norm's weights. The others' is 1.

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    const float size = i % in_layer < hidden ? before_attention : 1;
    return round_to(from.dtype, fmaf(near_normal(random_bits(from.key, i)), size / 4, size));
  }
};

/// Each is 7 or 8. Groups with a large mean would make a matrix nearly one of low rank, whose
/// errors do not average out.
struct ZeroPoints {
  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    return static_cast<int32_t>(0x7777'7777U + (random_bits(from.key, i) & 0x1111'1111U));
  }
};

/// Of q, k and v. Logits of attention that are all alike would hide which keys a query sees, and
/// those far below the cap would hide the cap.
double size_of_heads(const Step& step) {
  const double spread = std::clamp(step.softcap / 16, 2.0, 4.0);
  return std::sqrt(spread / step.scale / std::sqrt(static_cast<double>(step.head_dim)));
}

Fill normal(double size) { return {.scale = static_cast<float>(size)}; }

void add_stack(const Step& step, const Stack& stack, std::vector<Input>& inputs) {
  const double size = 1 / std::sqrt(static_cast<double>(stack.k));
  std::vector<Input> tensors = tensors_of(step, stack);
  if (stack.weights == Weights::fp8) {
    tensors[0].fill = gemm::kWholeFp8Range;
    tensors[1].fill = gemm::scales_about(size / gemm::kWholeFp8Range.scale);
  } else if (stack.weights == Weights::w4a16) {
    constexpr double kMeanSquareOfSteps = 21.5;
    tensors[0].fill = gemm::kRandomWords;
    tensors[1].fill = gemm::scales_about(size / std::sqrt(kMeanSquareOfSteps));
    tensors[2].generator = own_generator(ZeroPoints{});
  } else {
    tensors[0].fill = normal(size);
  }
  inputs.insert(inputs.end(), tensors.begin(), tensors.end());
}

void add_matrices(const Step& step, std::vector<Input>& inputs) {
  for (const Stack& stack : stacks_of(step)) {
    if (stack.weights != Weights::gguf) add_stack(step, stack, inputs);
  }
  if (step.weights != Weights::gguf) return;
  for (const auto& [format, size_bytes] : format_tensors(step)) {
    inputs.push_back(quant::random_blocks(std::string("w_") + info_of(format).name, format,
                                          {size_bytes}, 1 / static_cast<double>(step.hidden)));
  }
}

}  // namespace

Input random_rotations(const Shape& shape) {
  return {.name = "rotary",
          .dtype = DType::fp32,
          .shape = shape,
          .generator = own_generator(Rotations{shape.back() / 2})};
}

std::vector<Input> drawn_inputs(const Step& step) {
  constexpr DType kType = DType::bf16;
  const double heads = size_of_heads(step);
  std::vector<Input> inputs{
      {"tokens", DType::int64, {step.rows()}, {.kind = Fill::Kind::uniform, .limit = step.vocab}},
      {.name = "embedding", .dtype = kType, .shape = {step.vocab, step.hidden}, .shared = true},
      {.name = "norms",
       .dtype = kType,
       .shape = {step.layers, step.norms_in_layer(), step.hidden},
       .generator = own_generator(LayerNorms{step.norms_in_layer() * step.hidden, step.hidden,
                                             static_cast<float>(heads)})},
      {"final_norm", kType, {step.hidden}, gemm::scales_about(std::max(1.0, step.logit_cap / 4))}};
  if (step.has_head_norms)
    inputs.push_back(
        {"head_norms", kType, {step.layers, 2, step.head_dim}, gemm::scales_about(heads)});
  if (step.has_bias)
    inputs.push_back({"bias", kType, {step.layers, step.qkv_width()}, normal(heads / 2)});
  inputs.push_back(random_rotations({step.rotary_tables, step.length, step.head_dim}));
  if (step.phase == Phase::decode) {
    for (const char* name : {"k_cache", "v_cache"})
      inputs.push_back({name, kType, cache_shape(step), normal(heads)});
  }
  add_matrices(step, inputs);
  return inputs;
}

}  // namespace warpgauge::step
