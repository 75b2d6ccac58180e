#pragma once

// A step's sizes and tensors, as the fused kernel sees them. step.hpp has their shapes.

#include "kernels/attention/softmax.cuh"
#include "kernels/quant/ptx/ring.cuh"
#include "kernels/step/fused/plan.hpp"

namespace warpgauge::step::fused {

using Bf16 = __nv_bfloat16;
using quant::ptx::Job;
using quant::ptx::lane;

struct Tensors {
  const int64_t* tokens;
  const Bf16* embedding;
  const Bf16* norms;
  const Bf16* final_norm;
  const Bf16* head_norms;  ///< It and `bias` may be null.
  const Bf16* bias;
  const Bf16* router;
  const float* angles[2];  ///< At the new position, in a layer without the window and with it.
  Bf16* caches[2];
  Bf16* states;
  Bf16* logits;
  int32_t* expert_ids;
  int32_t* bad_index;
  std::byte* workspace;

  Exchange exchange;
  KeyShares keys[2];
  attention::Logits attention_logits;
  int batch;
  int length;
  int capacity;
  int layers;
  int norms_in_layer;
  int hidden;
  int heads;
  int kv_heads;
  int head_dim;
  int qkv_width;
  int vocab;
  int experts;
  int top_k;
  float eps;
  float logit_cap;
  bool uses_gelu;
  bool renormalize;

  /// The weights of the norm that follows that state. Its half's other norm is two rows on.
  [[nodiscard]] __device__ const Bf16* norm_after(uint32_t state) const {
    if (state == 2U * layers) return final_norm;
    return norms + int64_t{state / 2 * norms_in_layer + state % 2} * hidden;
  }

  [[nodiscard]] __device__ float norm_factor(float sum_of_squares) const {
    return fast_rsqrt(fast_divide(sum_of_squares, static_cast<float>(hidden)) + eps);
  }

  [[nodiscard]] __device__ TaggedWord* words(int32_t offset) const {
    return reinterpret_cast<TaggedWord*>(workspace + offset);
  }
  [[nodiscard]] __device__ Packet* packets(int32_t offset) const {
    return reinterpret_cast<Packet*>(workspace + offset);
  }

  /// The packets of one share for all heads of a sequence.
  [[nodiscard]] __device__ Packet* share_of(int share, int sequence) const {
    return packets(exchange.shares) + (share * batch + sequence) * heads * head_dim / 2;
  }
};

__device__ inline void meet_multipliers() {
  NamedBarrier{1, quant::ptx::kMultipliers * kWarpSize}.sync();
}

__device__ inline int layer_of(const Job& job) { return static_cast<int>(job.tag - 1) / 2; }

__device__ __forceinline__ float warp_sum(float value) {
  return Sum{value}.across(kWarpSize).total;
}

}  // namespace warpgauge::step::fused
