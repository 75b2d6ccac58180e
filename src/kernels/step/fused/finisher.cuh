#pragma once

// All that a step does to single elements, as the persistent kernel finishes each strip.

#include "gpu/device/bad_index.cuh"
#include "kernels/op/math.cuh"
#include "kernels/quant/ptx/activations.cuh"
#include "kernels/step/fused/attention.cuh"
#include "kernels/step/gelu.cuh"

// Offsets within a vector fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::step::fused {

/// The next products take activations in bf16, or else in Q8_1.
template <bool kIsBf16>
class StepFinisher {
 public:
  struct Operands {
    float factor = 1;  ///< Of the sum.
    float other = 0;   ///< What is added to it, or the gate.
    float weight = 1;  ///< Of the next norm.
  };

  __device__ explicit StepFinisher(const Tensors& t) : t_(t) {}

  __device__ __forceinline__ Operands before(const Job& job, int strip, int vector) {
    const Exchange& at = t_.exchange;
    const int row = strip * kWarpSize + static_cast<int>(lane());
    const int element = vector * job.strips * kWarpSize + row;
    Operands operands;
    if (job.role == kMerge) return {.other = merge_shares(t_, job, strip, vector)};
    if (job.role == kUpdate) return operands;
    if (makes_state(job)) {
      operands.weight = __bfloat162float(t_.norm_after(job.tag)[row]);
      if (job.role == kEmbed) return {.other = embedded(vector, row), .weight = operands.weight};
      operands.other = await(t_.words(at.state) + element, job.tag);
      if (job.role == kNormAndAdd) {
        const float weight = __bfloat162float(t_.norm_after(job.tag - 1)[2 * t_.hidden + row]);
        const float update = await(t_.words(at.update) + element, job.tag);
        operands.other += update * weight * norm_factor(at.update_squares, vector, job.tag);
      }
      return operands;
    }
    if (job.role == kProject && t_.bias != nullptr)
      operands.other = __bfloat162float(t_.bias[layer_of(job) * t_.qkv_width + job.at + row]);
    if (is_foreign(job, strip, vector)) return {.factor = 0};
    if (job.role == kUp) {
      operands.other = await(gate_of(job, strip, vector), job.tag);
      if (job.count > 0) operands.other *= await(t_.words(at.choices) + strip / job.count, job.tag);
    }
    operands.factor = state_factor(vector, job.tag);
    return operands;
  }

  __device__ __forceinline__ void after(const Job& job, int strip, int vector, float sum,
                                        const Operands& operands) const {
    const Exchange& at = t_.exchange;
    const int block = vector * job.strips + strip;
    const int element = block * kWarpSize + static_cast<int>(lane());
    sum *= operands.factor;
    if (makes_state(job)) {
      const Bf16 rounded = __float2bfloat16(sum + operands.other);
      const float state = __bfloat162float(rounded);
      feed(at.normed, block, state * operands.weight, job.tag + 1);
      publish_with_squares(at.state, at.state_squares, block, state, job.tag + 1);
      t_.states[int64_t{job.tag} * t_.batch * t_.hidden + element] = rounded;
    } else if (job.role == kMerge || job.role == kUp) {
      feed(job.role == kUp ? at.gated : at.attended, block,
           job.role == kUp ? sum * operands.other : operands.other, job.tag);
    } else if (job.role == kProject) {
      const int place =
          vector * t_.qkv_width + job.at + strip * kWarpSize + static_cast<int>(lane());
      publish(t_.words(at.qkv) + place, {sum + operands.other, job.tag});
    } else if (job.role == kGate) {
      if (!is_foreign(job, strip, vector))
        publish(gate_of(job, strip, vector), {activated(sum), job.tag});
    } else if (job.role == kUpdate) {
      publish_with_squares(at.update, at.update_squares, block, sum, job.tag);
    } else {
      const float cap = t_.logit_cap;
      t_.logits[element] = __float2bfloat16(cap == 0 ? sum : cap * tanhf(fast_divide(sum, cap)));
    }
  }

 private:
  __device__ static bool makes_state(const Job& job) {
    return job.role == kEmbed || job.role == kAdd || job.role == kNormAndAdd;
  }

  /// Of gate or up: whether a strip is of an expert that another sequence has chosen.
  [[nodiscard]] __device__ bool is_foreign(const Job& job, int strip, int vector) const {
    const int strips = job.count * t_.top_k;
    return strips > 0 && (strip < vector * strips || strip >= (vector + 1) * strips);
  }

  [[nodiscard]] __device__ TaggedWord* gate_of(const Job& job, int strip, int vector) const {
    const int block = job.count > 0 ? strip : vector * job.strips + strip;
    return t_.words(t_.exchange.gate) + (block * kWarpSize + lane());
  }

  [[nodiscard]] __device__ float embedded(int vector, int row) const {
    const int64_t token = t_.tokens[vector];
    if (token >= 0 && token < t_.vocab)
      return __bfloat162float(t_.embedding[token * t_.hidden + row]);
    report_bad_index(t_.bad_index);
    return 0;
  }

  /// The tanh form of GELU is x times a sigmoid too.
  [[nodiscard]] __device__ float activated(float x) const {
    return x * op::sigmoid(t_.uses_gelu ? 2 * gelu_argument(x) : x);
  }

  [[nodiscard]] __device__ __forceinline__ float norm_factor(int32_t squares, int vector,
                                                             uint32_t tag) const {
    constexpr int kAtOnce = 4;
    const int count = t_.hidden / kWarpSize;
    const TaggedWord* own = t_.words(squares) + (vector * count + lane());
    float total = 0;
#pragma unroll 1
    for (int first = 0; first < count; first += kAtOnce * kWarpSize) {
      TaggedWord words[kAtOnce];
      await(
          words, tag, [&](int i) { return own + (first + i * kWarpSize); },
          [&](int i) { return first + i * kWarpSize + static_cast<int>(lane()) < count; });
      unrolled<kAtOnce>([&](int i) { total += words[i].value; });
    }
    return t_.norm_factor(warp_sum(total));
  }

  /// Lane v keeps that of vector v for the stage's other strips.
  __device__ __forceinline__ float state_factor(int vector, uint32_t tag) {
    if (__shfl_sync(kAllLanes, kept_.tag, vector) == tag)
      return __shfl_sync(kAllLanes, kept_.value, vector);
    const float factor = norm_factor(t_.exchange.state_squares, vector, tag);
    if (static_cast<int>(lane()) == vector) kept_ = {factor, tag};
    return factor;
  }

  __device__ __forceinline__ void feed(int32_t to, int block, float value, uint32_t tag) const {
    if constexpr (kIsBf16)
      quant::ptx::publish_bf16(t_.packets(to), block, value, tag);
    else
      quant::ptx::publish_codes(t_.packets(to), block, value, tag);
  }

  __device__ __forceinline__ void publish_with_squares(int32_t values, int32_t squares, int block,
                                                       float value, uint32_t tag) const {
    publish(t_.words(values) + (block * kWarpSize + lane()), {value, tag});
    const float total = warp_sum(value * value);
    if (lane() == 0) publish(t_.words(squares) + block, {total, tag});
  }

  const Tensors& t_;
  TaggedWord kept_{};
};

}  // namespace warpgauge::step::fused
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
