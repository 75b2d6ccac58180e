#pragma once

// Experts inside the persistent kernel. A block works out the router's logit of one expert. Then
// every fetcher that has strips to fetch chooses the experts for itself, which saves a stage.
//
// Each of a sequence's choices is taken for an expert of its own. Gate and up are then one tall
// matrix each, and down is one wide one, whose input is 0 in the choices of other sequences.

#include "kernels/op/math.cuh"
#include "kernels/step/fused/tensors.cuh"

// Offsets within a vector fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::step::fused {

struct ExpertScratch {
  float2 sums[quant::kMostBatch][quant::ptx::kMultipliers];  ///< Of products, and of squares.
  uint8_t chosen[quant::kMostBatch * kMostChoices];
};

/// The multipliers share out the columns of one row of the router.
__device__ __forceinline__ void score_expert(const Tensors& t, const Job& job, int expert,
                                             ExpertScratch& scratch, int warp) {
  using quant::ptx::kMultipliers;
  using quant::ptx::kUnitBlocks;
  using quant::ptx::kUnitColumns;
  const Bf16* router = t.router + int64_t{layer_of(job) * t.experts + expert} * t.hidden;
  const Bf16* norm = t.norm_after(job.tag - 1);
  meet_multipliers();
#pragma unroll 1
  for (int vector = 0; vector < t.batch; ++vector) {
    float2 sums{};
#pragma unroll 1
    for (int first = warp * kUnitColumns; first < t.hidden; first += kMultipliers * kUnitColumns) {
      const auto column = [&](int i) { return first + i * kWarpSize + static_cast<int>(lane()); };
      float weights[kUnitBlocks];
      unrolled<kUnitBlocks>([&](int i) {
        weights[i] = __bfloat162float(router[column(i)]) * __bfloat162float(norm[column(i)]);
      });
      const TaggedWord* state = t.words(t.exchange.state) + vector * t.hidden;
      TaggedWord x[kUnitBlocks];
      await(x, job.tag, [&](int i) { return state + column(i); }, [](int) { return true; });
      unrolled<kUnitBlocks>([&](int i) {
        sums = {sums.x + weights[i] * x[i].value, sums.y + x[i].value * x[i].value};
      });
    }
    sums = {warp_sum(sums.x), warp_sum(sums.y)};
    if (lane() == 0) scratch.sums[vector][warp] = sums;
  }
  meet_multipliers();
  if (warp >= t.batch) return;
  const float2 part = lane() < kMultipliers ? scratch.sums[warp][lane()] : float2{};
  const float logit = warp_sum(part.x) * t.norm_factor(warp_sum(part.y));
  if (lane() == 0)
    publish(t.words(t.exchange.router) + (warp * t.experts + expert), {logit, job.tag});
}

/// By the fetching warp. One block also `reports` the experts and their weights.
__device__ __forceinline__ void choose_experts(const Tensors& t, const Job& job, int vector,
                                               ExpertScratch& scratch, bool reports) {
  constexpr int kEach = kMostExperts / kWarpSize;
  constexpr int32_t kIdBits = kMostExperts - 1;
  const auto expert = [](int i) { return i * kWarpSize + static_cast<int>(lane()); };
  const auto exists = [&](int i) { return expert(i) < t.experts; };
  const TaggedWord* from = t.words(t.exchange.router) + vector * t.experts;
  TaggedWord logits[kEach];
  await(logits, job.tag, [&](int i) { return from + expert(i); }, exists);
  // The last bits of a logit make room for its expert, so that one reduction finds both.
  int32_t keys[kEach];
  unrolled<kEach>([&](int i) {
    keys[i] = exists(i) ? (ordered_bits(__float_as_int(logits[i].value)) & ~kIdBits) | expert(i)
                        : INT32_MIN;
  });
  int32_t own = 0;
#pragma unroll 1
  for (int place = 0; place < t.top_k; ++place) {
    const int32_t best = max_of_lanes(
        fold_pairs<kEach>([&](int i) { return keys[i]; }, [](int a, int b) { return max(a, b); }),
        kWarpSize);
    unrolled<kEach>([&](int i) { keys[i] = keys[i] == best ? INT32_MIN : keys[i]; });
    if (static_cast<int>(lane()) == place) own = best;
  }
  const bool has_choice = static_cast<int>(lane()) < t.top_k;
  const int choice = vector * t.top_k + static_cast<int>(lane());
  if (has_choice) scratch.chosen[choice] = static_cast<uint8_t>(own & kIdBits);
  __syncwarp();
  if (!reports) return;

  const float logit = __int_as_float(ordered_bits(own));
  const float largest = __shfl_sync(kAllLanes, logit, 0);
  const float weight = has_choice ? op::fast_exp(logit - largest) : 0;
  float all = 0;
  unrolled<kEach>([&](int i) { all += exists(i) ? op::fast_exp(logits[i].value - largest) : 0; });
  const float total = warp_sum(t.renormalize ? weight : all);
  if (has_choice) {
    publish(t.words(t.exchange.choices) + choice, {fast_divide(weight, total), job.tag});
    t.expert_ids[layer_of(job) * t.batch * t.top_k + choice] = own & kIdBits;
  }
  __syncwarp();
}

/// Fetches the products of the chosen experts.
class ExpertFetcher {
 public:
  __device__ ExpertFetcher(const Tensors& t, ExpertScratch& scratch) : t_(t), scratch_(scratch) {}

  /// A block that has no strip must not poll, since no one waits for it before the logits change.
  __device__ __forceinline__ void fetch(const Job& job, quant::ptx::Fetcher& fetcher) {
    const bool is_down = job.role != kGate && job.role != kUp;
    const int units_in_expert = job.count * (is_down ? job.strips : job.units);
    for_each_strip(job, [&](int strip) {
#pragma unroll 1
      for (int vector = 0; vector < t_.batch && chosen_for_ != job.tag; ++vector)
        choose_experts(t_, job, vector, scratch_, job.role == kGate && strip == 0);
      chosen_for_ = job.tag;
      fetcher.gather_strip(job, [&](int unit) {
        const int along = is_down ? unit : strip;
        const int in_expert = along % job.count;
        return int64_t{scratch_.chosen[along / job.count]} * units_in_expert +
               (is_down ? strip * job.count + in_expert : in_expert * job.units + unit);
      });
    });
    fetcher.skip(job, int64_t{t_.experts} * units_in_expert);
  }

 private:
  const Tensors& t_;
  ExpertScratch& scratch_;
  uint32_t chosen_for_ = 0;
};

}  // namespace warpgauge::step::fused
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
