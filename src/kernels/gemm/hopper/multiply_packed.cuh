#pragma once

// The mainloops for 4-bit weights. The instructions that widen them take about as long as DRAM
// does.

#include "gpu/device/mma.cuh"
#include "kernels/gemm/hopper/multiply.cuh"
#include "kernels/gemm/hopper/nibbles.cuh"

namespace warpgauge::gemm::hopper {

/// Where a thread's data is in a stage: for the 16 rows of warp `rows`, and one half of K.
struct PackedPlace {
  uint32_t words;
  uint32_t constants[2];  ///< For each 32 of K.

  __device__ PackedPlace(int rows, unsigned half, unsigned groups) {
    const unsigned lane = threadIdx.x % kWarpSize;
    words = kept(((2 * rows + half) * kWarpSize + lane) * sizeof(uint4));
    unrolled<2>([&](int i) {
      constants[i] = kept(kPackedBytes + (2 * half + i) * groups / 4 * kPackedGroupBytes +
                          (8 * rows + lane / 4) * sizeof(uint2));
    });
  }

  /// Short of registers, ptxas would work an offset out again in each step. It cannot redo a
  /// shuffle.
  __device__ static uint32_t kept(uint32_t offset) {
    return __shfl_sync(~0U, offset, static_cast<int>(threadIdx.x));
  }
};

template <class Vector, class F>
__device__ __forceinline__ Vector read_stage(const Ring<F>& ring, uint32_t offset_bytes) {
  return *reinterpret_cast<const Vector*>(ring.memory() + ring.stage * F::kStageBytes +
                                          offset_bytes);
}

/// Half a stage is widened while the tensor cores take the half before.
template <class F>
__device__ __forceinline__ void multiply_packed(Accumulators<F>& values, Ring<F>& ring, int steps,
                                                int warp, unsigned groups) {
  const PackedPlace places[2] = {{warp, 0, groups}, {warp, 1, groups}};
  uint4 weights[2][kStepsInRow];
  Barrier before = ring.empty();
  unrolled<F::kColumns / 2>([&](int i) { values[i] = 0; });
  wgmma::pin(values);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    unrolled<2>([&](int half) {
      const auto words = read_stage<uint4>(ring, places[half].words);
      const uint2 constants[2] = {read_stage<uint2>(ring, places[half].constants[0]),
                                  read_stage<uint2>(ring, places[half].constants[1])};
      wgmma::wait_for_groups<1>();
      if (half == 1 && step > 0) ring.release(before);
      unrolled<kStepsInRow>([&](int i) {
        weights[half][i] = Nibbles<typename F::In>::template unpack<true>(mma::element(words, i),
                                                                          constants[i / 2]);
      });
      wgmma::pin(weights[half]);
      const uint64_t b = wgmma::describe(ring.b() + half * F::kColumns * kRowBytes, 0);
      wgmma::begin_group();
      unrolled<kStepsInRow>([&](int i) {
        wgmma::multiply<typename F::In, false, false>(values, weights[half][i],
                                                      wgmma::moved(b, i * wgmma::kStepBytes), true);
      });
      wgmma::end_group();
    });
    before = ring.empty();
  }
  wgmma::wait_for_groups<0>();
  wgmma::pin(values);
  ring.release(before);
}

/// For 16 tokens, mma takes fewer of the scheduler's cycles than wgmma does, and scaling the
/// products fewer than scaling the weights. That is done kRuns times in 64 of K. A pair of warps
/// has 32 rows, and each half of K, so that the tokens are read half as often. They trade at the
/// end.
template <class F, int kRuns>
__device__ __forceinline__ void multiply_packed_narrow(float (&values)[8], Ring<F>& ring, int steps,
                                                       int warp, unsigned groups) {
  using T = typename F::In;
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned half = warp % 2;
  const unsigned token = lane / 16 * 8 + lane % 8;
  const uint32_t chunk =
      PackedPlace::kept((half * F::kColumns + token) * kRowBytes + (lane / 8 % 2 ^ lane % 8) * 16);
  const PackedPlace places[2] = {{warp, half, groups}, {warp ^ 1, half, groups}};
  float4 accumulators[2][2] = {};  // For its own rows, and the other warp's.
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    uint4 tokens[kStepsInRow];
    unrolled<kStepsInRow>(
        [&](int i) { tokens[i] = mma::load_matrices(ring.b() + (chunk ^ i * wgmma::kStepBytes)); });
    unrolled<2>([&](int whose) {
      const auto words = read_stage<uint4>(ring, places[whose].words);
      unrolled<kRuns>([&](int run) {
        const auto constants = read_stage<uint2>(ring, places[whose].constants[run]);
        float4 parts[2] = {};
        unrolled<kStepsInRow / kRuns>([&](int in_run) {
          const int i = run * kStepsInRow / kRuns + in_run;
          const uint4 a = Nibbles<T>::template unpack<false>(mma::element(words, i), constants);
          parts[0] = mma::sixteen_bits<T>(a, {tokens[i].x, tokens[i].y}, parts[0]);
          parts[1] = mma::sixteen_bits<T>(a, {tokens[i].z, tokens[i].w}, parts[1]);
        });
        const float upper = Nibbles<T>::factor_of(constants.x);
        const float lower = Nibbles<T>::factor_of(constants.y);
        unrolled<2>([&](int n) {
          float4& to = accumulators[whose][n];
          to = {to.x + upper * parts[n].x, to.y + upper * parts[n].y, to.z + lower * parts[n].z,
                to.w + lower * parts[n].w};
        });
      });
    });
    __syncwarp();
    ring.release(ring.empty());
  }
  const auto slot = [&](int of_warp) {
    return reinterpret_cast<float4*>(ring.shared.out[of_warp]) + lane;
  };
  const NamedBarrier pair{1 + warp / 2, 2 * kWarpSize};
  unrolled<2>([&](int n) {
    pair.sync();
    *slot(warp ^ 1) = accumulators[1][n];
    pair.sync();
    const float4 theirs = *slot(warp);
    unrolled<4>([&](int e) {
      values[4 * n + e] = mma::element(accumulators[0][n], e) + mma::element(theirs, e);
    });
  });
}

}  // namespace warpgauge::gemm::hopper
