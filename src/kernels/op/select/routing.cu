// One warp routes one token. Choices are compared as keys, of which 0 stands for none.

#include <bit>
#include <cfloat>

#include "core/numbers.hpp"
#include "gpu/device/late_start.cuh"
#include "gpu/device/reduce.cuh"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/math.cuh"
#include "kernels/op/order.cuh"
#include "kernels/op/select/routing.hpp"

namespace warpgauge::op {
namespace {

constexpr int kMostWarps = 4;
constexpr int kMostItems = 32;

template <class T>
struct Router {
  Routing routing;
  Rows<const T> logits;
  const float* bias;
  float* weights;
  int32_t* ids;
};

/// Turns a token's logits into scores.
struct Scorer {
  bool uses_softmax;
  float largest = 0;
  float inverse_total = 1;

  /// `for_each(action)` calls action(logit) for this lane's share of the token's logits.
  template <class ForEach>
  __device__ __forceinline__ Scorer(bool softmax, const ForEach& for_each) : uses_softmax(softmax) {
    if (!softmax) return;
    largest = -FLT_MAX;
    for_each([&](float logit) { largest = fmaxf(largest, logit); });
    largest = max_of_lanes(largest, kWarpSize);
    Sum sum;
    for_each([&](float logit) { sum.total += fast_exp(logit - largest); });
    inverse_total = fast_reciprocal(sum.across(kWarpSize).total);
  }

  __device__ float operator()(float logit) const {
    const float power = fast_exp(uses_softmax ? logit - largest : -logit);
    return uses_softmax ? power * inverse_total : fast_reciprocal(1 + power);
  }

  /// The score, times a factor that keeps it from underflowing where `best` is the largest logit of
  /// those chosen. Renormalising takes the factor out again.
  [[nodiscard]] __device__ float relative(float logit, float best) const {
    const float shift = fmaxf(uses_softmax ? best : fminf(best, 0), -FLT_MAX);
    return fast_reciprocal(fast_exp(shift - logit) + (uses_softmax ? 0 : fast_exp(shift)));
  }
};

/// Logits of -inf leave nothing to share out.
__device__ float share_of(float weight, float total) {
  return total == 0 ? 0 : fast_divide(weight, total);
}

struct BestTwo {
  float first = -INFINITY;
  float second = -INFINITY;

  __device__ void take(float value) {
    second = fmaxf(second, fminf(first, value));
    first = max_or_nan(first, value);
  }

  /// The key of the score of the group that `lanes` threads share.
  [[nodiscard]] __device__ uint32_t group_key(int lanes, bool has_bias) const {
    BestTwo best = *this;
    for (int distance = 1; distance < lanes; distance *= 2) {
      const BestTwo other = shuffle_xor(best, distance);
      best.take(other.first);
      best.second = fmaxf(best.second, other.second);
    }
    return key_of(has_bias ? best.first + best.second : best.first);
  }
};

// Both of these give lane n the place of the n-th largest key: its item x 32 + its lane.

template <int kItems>
__device__ __forceinline__ int choose_exactly(uint32_t (&keys)[kItems], int k) {
  const auto place_of = [](int item) { return item * kWarpSize + static_cast<int>(threadIdx.x); };
  int chosen = 0;
  for (int n = 0; n < k; ++n) {
    const uint32_t own = fold_pairs<kItems>([&](int i) { return keys[i]; },
                                            [](uint32_t a, uint32_t b) { return max(a, b); });
    int item = 0;
    unrolled<kItems>([&](int i) { item = keys[i] == own ? i : item; });
    const int winner =
        max_of_lanes(own == max_of_lanes(own, kWarpSize) ? place_of(item) : -1, kWarpSize);
    unrolled<kItems>([&](int i) { keys[i] = place_of(i) == winner ? 0 : keys[i]; });
    if (n == static_cast<int>(threadIdx.x)) chosen = winner;
  }
  return chosen;
}

/// With its place in its lowest bits, each key is unique, and the next largest is the largest after
/// a subtraction that wraps around: one instruction an item. If the bits that are left cannot tell
/// two choices apart, or the last from the next, every lane gets -1.
template <int kItems>
__device__ __forceinline__ int choose_quickly(const uint32_t (&keys)[kItems], int k) {
  constexpr uint32_t kPlaceBits = kItems * kWarpSize - 1;
  uint32_t marked[kItems];
  unrolled<kItems>(
      [&](int i) { marked[i] = (keys[i] & ~kPlaceBits) | (i * kWarpSize + threadIdx.x); });
  uint32_t last = 0;
  uint32_t chosen = 0;
  bool is_clear = true;
  for (int n = 0; n <= k; ++n) {
    uint32_t own = 0;
    unrolled<kItems>([&](int i) { own = max(own, marked[i] - last); });
    const uint32_t next = max_of_lanes(own, kWarpSize) + last;
    is_clear = is_clear && (next ^ last) > kPlaceBits;
    last = next;
    if (n == static_cast<int>(threadIdx.x)) chosen = next;
  }
  return is_clear ? static_cast<int>(chosen & kPlaceBits) : -1;
}

/// How many groups come before this lane's, whose key is `own`.
__device__ __forceinline__ int groups_ahead(uint32_t own, int groups, int lane_shift) {
  const auto group = static_cast<int>(threadIdx.x >> lane_shift);
  int count = 0;
#pragma unroll 8
  for (int other = 0; other < groups; ++other) {
    const uint32_t key = __shfl_sync(kAllLanes, own, other << lane_shift);
    count += key > own || (key == own && other < group) ? 1 : 0;
  }
  return count;
}

/// Each group has `1 << lane_shift` lanes, which hold its experts in registers.
template <class T, int kItems>
__global__ void __launch_bounds__(kMostWarps* kWarpSize)
    route_in_registers(const __grid_constant__ Router<T> router, int lane_shift, bool is_one_wave) {
  const Routing& routing = router.routing;
  const int64_t token = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const int lane = threadIdx.x;
  const int lanes = 1 << lane_shift;
  const int group = lane >> lane_shift;
  const int first = group * routing.group_size + (lane & (lanes - 1));
  const int end = min((group + 1) * routing.group_size, routing.experts);
  const auto expert_of = [&](int i) { return first + (i << lane_shift); };
  const T* row = router.logits[min(token, routing.tokens - 1)];

  float logits[kItems];
  float biases[kItems];
  is_one_wave ? wait_then_let_the_next_start() : wait_for_earlier_kernels(router);
  unrolled<kItems>([&](int i) {
    const int expert = min(expert_of(i), end - 1);
    logits[i] = load_pack<1>(row + expert)[0];
    biases[i] = routing.has_bias ? router.bias[expert] : 0;
  });
  const Scorer score(routing.uses_softmax, [&](const auto& action) {
    unrolled<kItems>([&](int i) { action(expert_of(i) < end ? logits[i] : -INFINITY); });
  });
  uint32_t keys[kItems];
  BestTwo best_two;
  unrolled<kItems>([&](int i) {
    // Logits have the order of their scores, and keep it where those underflow.
    const float choice = routing.has_bias ? score(logits[i]) + biases[i] : logits[i];
    keys[i] = expert_of(i) < end ? key_of(choice) : 0;
    best_two.take(expert_of(i) < end ? choice : -INFINITY);
  });

  const bool is_kept =
      routing.groups == 1 || groups_ahead(best_two.group_key(lanes, routing.has_bias),
                                          routing.groups, lane_shift) < routing.keep;
  unrolled<kItems>([&](int i) { keys[i] = is_kept ? keys[i] : 0; });

  const int place = choose_quickly(keys, routing.k);
  const auto expert_at = [&](int holder, int item) {
    return (holder >> lane_shift) * routing.group_size + (holder & (lanes - 1)) +
           (item << lane_shift);
  };
  const int found = place >= 0 ? place : choose_exactly(keys, routing.k);
  const int chosen = lane < routing.k ? expert_at(found % kWarpSize, found / kWarpSize) : 0;

  const float logit = lane < routing.k ? load_pack<1>(row + chosen)[0] : -INFINITY;
  const float weight =
      routing.renormalizes ? score.relative(logit, max_of_lanes(logit, kWarpSize)) : score(logit);
  const float total = Sum{weight}.across(kWarpSize).total;
  if (lane >= routing.k || token >= routing.tokens) return;
  router.weights[token * routing.k + lane] =
      (routing.renormalizes ? share_of(weight, total) : weight) * routing.scale;
  router.ids[token * routing.k + lane] = chosen;
}

/// The largest entry below `bound`, where an entry is `key_at(i)` above the inverse of i.
template <class KeyAt>
__device__ uint64_t next_largest(int count, uint64_t bound, const KeyAt& key_at) {
  uint64_t best = 0;
  for (int64_t i = threadIdx.x; i < count; i += kWarpSize) {
    const uint64_t entry = uint64_t{key_at(static_cast<int>(i))} << 32U | (INT32_MAX - i);
    if (entry < bound) best = max(best, entry);
  }
  return reduce_lanes(best, kWarpSize, [](uint64_t a, uint64_t b) { return max(a, b); });
}

/// Takes any sizes, by working the scores out again for each choice.
template <class T>
__global__ void route_from_memory(const Router<T> router, uint32_t* workspace) {
  const Routing& routing = router.routing;
  const int64_t token = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  wait_for_earlier_kernels();
  if (token >= routing.tokens) return;
  const auto logit = [&](int64_t expert) { return load_pack<1>(router.logits[token] + expert)[0]; };
  const Scorer score(routing.uses_softmax, [&](const auto& action) {
    for (int64_t expert = threadIdx.x; expert < routing.experts; expert += kWarpSize)
      action(logit(expert));
  });
  const auto choice = [&](int64_t expert) {
    return routing.has_bias ? score(logit(expert)) + router.bias[expert] : logit(expert);
  };

  uint32_t* group_keys = workspace + token * routing.groups;
  for (int64_t group = 0; group < routing.groups; ++group) {
    BestTwo best;
    for (int64_t i = threadIdx.x; i < routing.group_size; i += kWarpSize)
      best.take(choice(group * routing.group_size + i));
    const uint32_t key = best.group_key(kWarpSize, routing.has_bias);
    if (threadIdx.x == 0) group_keys[group] = key;
  }
  __syncwarp();
  uint64_t last_kept = ~uint64_t{0};
  for (int n = 0; n < routing.keep; ++n)
    last_kept =
        next_largest(routing.groups, last_kept, [&](int group) { return group_keys[group]; });

  float* weights = router.weights + token * routing.k;
  uint64_t last = ~uint64_t{0};
  float best = -INFINITY;
  for (int n = 0; n < routing.k; ++n) {
    last = next_largest(routing.experts, last, [&](int expert) {
      const int group = expert / routing.group_size;
      const bool is_kept = (uint64_t{group_keys[group]} << 32U | (INT32_MAX - group)) >= last_kept;
      return is_kept ? key_of(choice(expert)) : 0;
    });
    const int chosen = INT32_MAX - static_cast<int32_t>(last);
    best = fmaxf(best, logit(chosen));
    if (n % kWarpSize != static_cast<int>(threadIdx.x)) continue;
    weights[n] = logit(chosen);
    router.ids[token * routing.k + n] = chosen;
  }
  Sum sum;
  for (int64_t n = threadIdx.x; n < routing.k; n += kWarpSize) {
    weights[n] = routing.renormalizes ? score.relative(weights[n], best) : score(weights[n]);
    sum.total += weights[n];
  }
  const float total = sum.across(kWarpSize).total;
  for (int64_t n = threadIdx.x; n < routing.k; n += kWarpSize)
    weights[n] = (routing.renormalizes ? share_of(weights[n], total) : weights[n]) * routing.scale;
}

/// The experts that each lane would hold, or 0 if they do not fit in registers.
int64_t items_for(const Routing& routing) {
  if (routing.groups > kWarpSize || routing.k > kWarpSize) return 0;
  const int64_t items =
      ceil_div(routing.group_size, kWarpSize / std::bit_ceil<unsigned>(routing.groups));
  return items <= kMostItems ? items : 0;
}

}  // namespace

void route(const Routing& routing, const Call& call) {
  const dim3 threads(kWarpSize, routing.tokens <= current_gpu().sms ? 1 : kMostWarps);
  const Grid grid{ceil_div(routing.tokens, threads.y), threads};
  const int64_t items = items_for(routing);
  const int64_t tokens_per_sm = ceil_div(routing.tokens, current_gpu().sms);
  with_float_type(call.inputs[0].dtype, [&]<class T>(T) {
    const Router<T> router{routing, Rows<const T>(call.inputs[0]),
                           routing.has_bias ? call.inputs[1].as<const float>() : nullptr,
                           call.outputs[0].as<float>(), call.outputs[1].as<int32_t>()};
    if (items == 0) {
      return launch(route_from_memory<T>, grid, call.context, router,
                    static_cast<uint32_t*>(call.context.workspace));
    }
    const std::array kernels{route_in_registers<T, 1>,  route_in_registers<T, 2>,
                             route_in_registers<T, 4>,  route_in_registers<T, 8>,
                             route_in_registers<T, 16>, route_in_registers<T, kMostItems>};
    launch(kernels.at(std::bit_width<uint64_t>(items - 1)), grid, call.context, router,
           std::countr_zero(kWarpSize / std::bit_ceil<unsigned>(routing.groups)),
           tokens_per_sm > kMostWarps && tokens_per_sm <= 64);
  });
}

int64_t routing_workspace_bytes(const Routing& routing) {
  return items_for(routing) > 0 ? 0
                                : checked_mul(routing.tokens * routing.groups, sizeof(uint32_t));
}

}  // namespace warpgauge::op
