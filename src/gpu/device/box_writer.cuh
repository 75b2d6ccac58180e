#pragma once

// How a warp's accumulators leave: through shared memory, from where TMA stores them.

#include "gpu/device/tma.cuh"
#include "gpu/device/wgmma.cuh"
#include "gpu/host/grid.hpp"

namespace warpgauge {

constexpr int kWarpRows = 16;
constexpr int kBoxColumns = wgmma::kSwizzleBytes / 2;  ///< Of 16-bit values.
constexpr int kWarpBoxBytes = kWarpRows * wgmma::kSwizzleBytes;

/// Sixteen columns of accumulators from `first`, rounded. That is also how wgmma and mma take A.
template <class T, int kCount>
__device__ __forceinline__ uint4 rounded(const float (&values)[kCount], int first) {
  return cuda::std::bit_cast<uint4>(make_pack<T, 8>([&](int e) { return values[first / 2 + e]; }));
}

/// The warp fills one of its buffers while TMA reads the others.
template <int kBuffers>
struct BoxWriter {
  uint32_t buffers;
  uint32_t turn = 0;

  /// `columns(i)` gives the box's sixteen columns from 16 i.
  template <class At, class Columns>
  __device__ __forceinline__ void write(const CUtensorMap& map, At at, const Columns& columns) {
    const unsigned lane = threadIdx.x % kWarpSize;
    const uint32_t buffer = buffers + turn++ % kBuffers * kWarpBoxBytes;
    wait_for_stores_to_read<kBuffers - 1>();
    __syncwarp();
    unrolled<kBoxColumns / 16>([&](int i) {
      const unsigned swizzled = (2 * i + lane / kWarpRows) ^ lane % 8;
      wgmma::store_matrices(buffer + lane % kWarpRows * wgmma::kSwizzleBytes + swizzled * 16,
                            columns(i));
    });
    fence_proxy_async();
    __syncwarp();
    if (elect_one()) store_box(map, at, buffer);
    __syncwarp();
  }
};

}  // namespace warpgauge
