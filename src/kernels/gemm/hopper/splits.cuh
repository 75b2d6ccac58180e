#pragma once

// How the blocks that have split a tile's K add up. The rows of each warp go to one block, always
// in the same order, and that block's warp finishes them as if K had not been split.

#include "gpu/device/clusters.cuh"
#include "gpu/device/handoff.cuh"
#include "kernels/gemm/hopper/multiply.cuh"

// Offsets within a tile fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::gemm::hopper {

template <int kCount>
__device__ __forceinline__ float4 four_of(const float (&values)[kCount], int i) {
  return {values[4 * i], values[4 * i + 1], values[4 * i + 2], values[4 * i + 3]};
}

/// `from` is this lane's first four, in the order of a warp's registers.
template <int kCount>
__device__ __forceinline__ void add_to(float (&values)[kCount], const float4* from) {
  unrolled<kCount / 4>([&](int i) {
    const float4 four = from[i * kWarpSize];
    unrolled<4>([&](int e) { values[4 * i + e] += mma::element(four, e); });
  });
}

/// Within a cluster, through the shared memory where the stages were. True for the warp that has
/// the sum.
template <class F>
__device__ __forceinline__ bool add_splits(Accumulators<F>& values, const Ring<F>& ring, int splits,
                                           int warp, bool has_rows) {
  constexpr int kVectors = F::kColumns / 8 * kWarpSize;
  cluster_arrive();
  int owner = warp;
  int first_slot = 0;
  for (; owner >= splits; owner -= splits) first_slot += splits;
  const float4* slots = reinterpret_cast<const float4*>(ring.memory()) + first_slot * kVectors +
                        threadIdx.x % kWarpSize;
  const Barrier arrived(&ring.shared.has_splits[warp]);
  const bool is_owner = owner == ring.rank.split;
  if (is_owner && has_rows && elect_one()) arrived.expect((splits - 1) * kVectors * sizeof(float4));
  __syncwarp();
  cluster_wait();
  if (!has_rows) return false;
  if (!is_owner) {
    const int rank = owner * ring.rank.pair() + ring.rank.in_pair;
    const uint32_t slot =
        address_in_block(rank, shared_address(slots + ring.rank.split * kVectors));
    const uint32_t barrier = address_in_block(rank, arrived.address());
    unrolled<F::kColumns / 8>([&](int i) {
      store_async(slot + i * kWarpSize * sizeof(float4), four_of(values, i), barrier);
    });
    return false;
  }
  arrived.wait(0);
#pragma unroll 1
  for (int split = 0; split < splits; ++split) {
    if (split != owner) add_to(values, slots + split * kVectors);
  }
  return true;
}

/// In the workspace, for each warp of each tile of each slice but the last.
struct Slices {
  float4* partials;
  Handoff* handoffs;
  int count;
  int warps;  ///< Of a slice.

  /// Between clusters. True in the last slice, which has the sum. It reads kAtOnce others in one
  /// trip to L2.
  template <int kAtOnce, int kCount>
  __device__ __forceinline__ bool add(float (&values)[kCount], int slice, int warp) const {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const auto of_slice = [&](int which) {
      return partials + (which * warps + warp) * (kCount / 4 * kWarpSize) + lane;
    };
    if (slice + 1 < count) {
      float4* to = of_slice(slice);
      unrolled<kCount / 4>([&](int i) { to[i * kWarpSize] = four_of(values, i); });
      __syncwarp();
      if (lane == 0) handoffs[slice * warps + warp].signal();
      return false;
    }
    if (lane < slice) handoffs[lane * warps + warp].await();
    __syncwarp();
    int earlier = 0;
    if constexpr (kAtOnce > 1) {
      for (; earlier + kAtOnce <= slice; earlier += kAtOnce)
        unrolled<kAtOnce>([&](int i) { add_to(values, of_slice(earlier + i)); });
    }
#pragma unroll 1
    for (; earlier < slice; ++earlier) add_to(values, of_slice(earlier));
    return true;
  }
};

}  // namespace warpgauge::gemm::hopper
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
