#pragma once

// Lists of the k best rows so far, best first. A whole warp works on one, a lane for each place.

#include <cstdint>

#include "gpu/device/reduce.cuh"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::ternary {

/// A score above its row's complement, so that keys order as rows rank. 0 is an empty place.
using Key = uint64_t;

__device__ __forceinline__ uint32_t rank_of(float score) {
  return ordered_bits(__float_as_int(score)) ^ 0x80000000U;
}
__device__ __forceinline__ float score_of(Key key) {
  return __int_as_float(ordered_bits(static_cast<int>(key >> 32U ^ 0x80000000U)));
}
__device__ __forceinline__ int row_of(Key key) { return static_cast<int>(~key); }

/// Each lane offers a row to one of the warp's lists. After the first rows, few beat the last of
/// their list, and the rest cost one comparison.
__device__ __forceinline__ void offer(Key* lists, int k, int list, float score, uint32_t row,
                                      bool is_real) {
  const Key key = Key{rank_of(score)} << 32U | ~row;
  const unsigned lane = threadIdx.x % kWarpSize;
  Key* last = lists + list * k + k - 1;
  if (k == 1) {
    if (is_real && key > *last) atomicMax(reinterpret_cast<unsigned long long*>(last), key);
    return;
  }
  for (unsigned waiting = __ballot_sync(kAllLanes, static_cast<int>(is_real && key > *last));
       waiting != 0;) {
    const int from = __ffs(static_cast<int>(waiting)) - 1;
    const Key entering = __shfl_sync(kAllLanes, key, from);
    Key* places = lists + __shfl_sync(kAllLanes, list, from) * k;
    const Key own = lane < static_cast<unsigned>(k) ? places[lane] : 0;
    const Key above = __shfl_up_sync(kAllLanes, own, 1);
    __syncwarp();
    if (lane < static_cast<unsigned>(k) && own < entering)
      places[lane] = lane == 0 ? entering : min(above, entering);
    __syncwarp();
    waiting &= __ballot_sync(kAllLanes, static_cast<int>(key > *last)) & ~(1U << from);
  }
}

struct Lists {
  const Key* first;
  int count;
  int stride;
  int length;
};

/// The best k of up to 32 lists. Lane i gets place i.
__device__ __forceinline__ Key merge_lists(const Lists& lists, int k) {
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const Key* own = lists.first + lane * lists.stride;
  const auto key_at = [&](int place) {
    return lane < lists.count && place < lists.length ? own[place] : 0;
  };
  Key head = key_at(0);
  Key next = key_at(1);
  Key result = 0;
  for (int place = 0, read = 2; place < k; ++place) {
    const uint32_t high = max_of_lanes(static_cast<uint32_t>(head >> 32U), kWarpSize);
    const Key best = Key{high} << 32U |
                     max_of_lanes(head >> 32U == high ? static_cast<uint32_t>(head) : 0, kWarpSize);
    if (lane == place) result = best;
    if (head != best) continue;
    head = next;
    next = key_at(read++);
  }
  return result;
}

}  // namespace warpgauge::ternary
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
