#pragma once

// Activations as they pass from stage to stage: packets, vector by vector and block by block. A
// packet holds what lane t of a quad gives the mma.

#include "gpu/device/bits.cuh"
#include "gpu/device/tagged.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/ptx/schedule.hpp"

namespace warpgauge::quant::ptx {

/// A job's input.
struct Activations {
  const Packet* packets;
  uint32_t tag;
  unsigned units;  ///< In a vector.
  unsigned batch;
};

/// A warp quantises one block to Q8_1, and each lane has a value of it. Packet t gets codes 4t to
/// 4t + 3 of each half, and then d and s.
__device__ __forceinline__ void publish_codes(Packet* packets, unsigned block, float value,
                                              uint32_t tag) {
  const unsigned i = threadIdx.x % kWarpSize;
  const Quantiser quantiser(
      __uint_as_float(max_of_lanes(__float_as_uint(fabsf(value)), kWarpSize)));
  const int code = quantiser.code(value);
  const auto four_from = [&](unsigned first) {
    const auto of = [&](unsigned e) {
      return __shfl_sync(kAllLanes, code, static_cast<int>(first + e));
    };
    return prmt(prmt(of(0), of(1), 0x40), prmt(of(2), of(3), 0x40), 0x5410);
  };
  const __half2_raw factors = __half2(quantiser.d(), quantiser.s(sum_of_lanes(code, kWarpSize)));
  const Packet packet{
      {four_from(4 * i), four_from(4 * i + 16)}, cuda::std::bit_cast<uint32_t>(factors), tag};
  if (i < kCodePackets) publish(packets + (block * kCodePackets + i), packet);
}

/// The same in bf16, with four neighbours in a packet.
__device__ __forceinline__ void publish_bf16(Packet* packets, unsigned block, float value,
                                             uint32_t tag) {
  const unsigned i = threadIdx.x % kWarpSize;
  const auto four = make_pack<__nv_bfloat16, 4>(
      [&](int e) { return __shfl_sync(kAllLanes, value, static_cast<int>(4 * i) + e); });
  if (i < kBf16Packets)
    publish(packets + (block * kBf16Packets + i), {cuda::std::bit_cast<uint2>(four), 0, tag});
}

__device__ __forceinline__ float d_in(uint32_t factors) { return Pack<__half, 2>{factors}[0]; }

/// The halves s of two blocks.
__device__ __forceinline__ uint32_t s_in(uint32_t first, uint32_t second) {
  return prmt(first, second, 0x7632);
}

}  // namespace warpgauge::quant::ptx
