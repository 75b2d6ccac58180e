#pragma once

// The mainloops for 4-bit weights. The instructions that widen them take about as long as DRAM does.

#include "gpu/device/mma.cuh"
#include "kernels/gemm/hopper/multiply.cuh"
#include "kernels/gemm/hopper/nibbles.cuh"

namespace warpgauge::gemm::hopper {

/// A thread's weights for half of a stage, in the 16 rows of warp `rows`.
template <class F>
class PackedHalf {
 public:
  __device__ __forceinline__ PackedHalf(const Ring<F>& ring, int rows, unsigned half, unsigned groups) {
    const unsigned lane = threadIdx.x % kWarpSize;
    const std::byte* stage = ring.memory() + ring.stage * F::kStageBytes;
    words_ = reinterpret_cast<const uint4*>(stage)[(2 * rows + half) * kWarpSize + lane];
    unrolled<2>([&](int i) {
      const unsigned group = (2 * half + i) * groups / 4;
      constants_[i] = reinterpret_cast<const uint2*>(stage + kPackedBytes + group * kPackedGroupBytes)[8 * rows + lane / 4];
    });
  }

  /// The i-th 16 of K.
  [[nodiscard]] __device__ __forceinline__ uint4 operator[](int i) const {
    return Nibbles<typename F::In>::unpack(mma::element(words_, i), constants_[i / 2]);
  }

 private:
  uint4 words_;
  uint2 constants_[2];
};

/// Half a stage is widened while the tensor cores take the half before.
template <class F>
__device__ __forceinline__ void multiply_packed(Accumulators<F>& values, Ring<F>& ring, int steps, int warp, unsigned groups) {
  uint4 weights[2][kStepsInRow];
  Barrier before = ring.empty();
  unrolled<F::kColumns / 2>([&](int i) { values[i] = 0; });
  wgmma::pin(values);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    unrolled<2>([&](int half) {
      const PackedHalf<F> packed(ring, warp, half, groups);
      wgmma::wait_for_groups<1>();
      if (half == 1 && step > 0) ring.release(before);
      unrolled<kStepsInRow>([&](int i) { weights[half][i] = packed[i]; });
      wgmma::pin(weights[half]);
      const uint64_t b = wgmma::describe(ring.b() + half * F::kColumns * kRowBytes, 0);
      wgmma::begin_group();
      unrolled<kStepsInRow>([&](int i) {
        wgmma::multiply<typename F::In, false, false>(values, weights[half][i], wgmma::moved(b, i * wgmma::kStepBytes), true);
      });
      wgmma::end_group();
    });
    before = ring.empty();
  }
  wgmma::wait_for_groups<0>();
  wgmma::pin(values);
  ring.release(before);
}

/// For 16 tokens, mma takes fewer of the scheduler's cycles than wgmma does. A pair of warps has 32
/// rows, and each half of K, so that the tokens are read half as often. They trade at the end.
template <class F>
__device__ __forceinline__ void multiply_packed_narrow(float (&values)[8], Ring<F>& ring, int steps, int warp, unsigned groups) {
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned half = warp % 2;
  const unsigned token = lane / 16 * 8 + lane % 8;
  const uint32_t first_chunk = (half * F::kColumns + token) * kRowBytes + (lane / 8 % 2 ^ lane % 8) * 16;
  float4 accumulators[2][2] = {};  // For its own rows, and the other warp's.
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    const PackedHalf<F> packed[2] = {{ring, warp, half, groups}, {ring, warp ^ 1, half, groups}};
    uint4 tokens[kStepsInRow];
    unrolled<kStepsInRow>([&](int i) { tokens[i] = mma::load_matrices(ring.b() + (first_chunk ^ i * wgmma::kStepBytes)); });
    unrolled<2 * kStepsInRow>([&](int n) {
      const uint4 a = packed[n % 2][n / 2];
      const uint4 b = tokens[n / 2];
      float4(&to)[2] = accumulators[n % 2];
      to[0] = mma::sixteen_bits<typename F::In>(a, {b.x, b.y}, to[0]);
      to[1] = mma::sixteen_bits<typename F::In>(a, {b.z, b.w}, to[1]);
    });
    __syncwarp();
    ring.release(ring.empty());
  }
  const auto slot = [&](int of_warp, int i) { return reinterpret_cast<float4*>(ring.shared.out[of_warp]) + i * kWarpSize + lane; };
  const NamedBarrier pair{1 + warp / 2, 2 * kWarpSize};
  pair.sync();
  unrolled<2>([&](int i) { *slot(warp ^ 1, i) = accumulators[1][i]; });
  pair.sync();
  unrolled<8>([&](int i) { values[i] = mma::element(accumulators[0][i / 4], i % 4) + mma::element(*slot(warp, i / 4), i % 4); });
}

}  // namespace warpgauge::gemm::hopper
