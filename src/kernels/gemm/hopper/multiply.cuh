#pragma once

// The mainloop of a group of four warps, for 16-bit and fp8 operands. It leaves the group's 64 rows
// of a tile in `values`.

#include "kernels/gemm/hopper/form.cuh"

namespace warpgauge::gemm::hopper {

template <class F>
using Accumulators = float[F::kColumns / 2];

constexpr int kStepsInRow = kRowBytes / wgmma::kStepBytes;

/// A group's operands in the ring's current stage, as wgmma takes them.
struct Described {
  uint64_t a;
  uint64_t b;

  template <class F>
  __device__ Described(const Ring<F>& ring, int group)
      : a(wgmma::describe(ring.a() + group * kBoxBytes, kBoxBytes)),
        b(wgmma::describe(ring.b(), kBoxBytes)) {}
};

/// From column `first` of the tile.
template <class F, int kCount>
__device__ __forceinline__ void start_stage(float (&values)[kCount], const Described& stage,
                                            int first, bool adds) {
  // The next 16 of K are further along a row, or else 16 rows down.
  const auto step_bytes = [](bool is_across_k) {
    return is_across_k ? 2 * wgmma::kAtomBytes : wgmma::kStepBytes;
  };
  wgmma::begin_group();
  unrolled<kStepsInRow>([&](int step) {
    wgmma::multiply<typename F::In, F::kAAlongM, F::kBAlongN>(
        values, wgmma::moved(stage.a, step * step_bytes(F::kAAlongM)),
        wgmma::moved(stage.b, first * kRowBytes + step * step_bytes(F::kBAlongN)),
        adds || step > 0);
  });
  wgmma::end_group();
}

/// For a group that has no rows.
template <class F>
__device__ __forceinline__ void pass_over(Ring<F>& ring, int steps) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    ring.release(ring.empty());
    __syncwarp();
  }
}

/// One stage's products are queued while those of the stage before still run. The epilogue sends a
/// piece of the last tile during each of the first steps.
template <class F, class Epilogue>
__device__ __forceinline__ void multiply_direct(Accumulators<F>& values, Ring<F>& ring, int steps,
                                                int group, Epilogue& epilogue) {
  Barrier before = ring.empty();
  const auto take_step = [&](int step) {
    ring.wait_until_full();
    start_stage<F>(values, {ring, group}, 0, step > 0);
    wgmma::wait_for_groups<1>();
    if (step > 0) ring.release(before);
    before = ring.empty();
    ring.advance();
  };
  unrolled<Epilogue::kPieces>([&](int step) {
    if (step == 0 || step < steps) take_step(step);
    epilogue.send(step);
  });
#pragma unroll 1
  for (int step = Epilogue::kPieces; step < steps; ++step) take_step(step);
  wgmma::wait_for_groups<0>();
  wgmma::pin(values);
  ring.release(before);
}

/// What a thread multiplies a stage's products by. They are read while the tensor cores work.
template <class F>
struct Factors {
  float values[F::kColumns / 64][2];

  __device__ __forceinline__ Factors(const StepScales& scales, int warp) {
    const int row = warp * kWarpRows + static_cast<int>(threadIdx.x % kWarpSize / 4);
    unrolled<F::kColumns / 32>([&](int i) {
      values[i / 2][i % 2] = scales.tokens[row + i % 2 * 8] * scales.weights[i / 2];
    });
  }

  [[nodiscard]] __device__ __forceinline__ float of(int accumulator) const {
    return values[accumulator / 32][accumulator / 2 % 2];
  }
};

struct NoFactors {
  template <class... Ignored>
  __device__ explicit NoFactors(const Ignored&... /*ignored*/) {}
  __device__ static float of(int /*accumulator*/) { return 1; }
};

/// A stage's products start from 0 in other registers, of which there are only enough for half a
/// wide tile. The tensor cores work for the other group while this one adds.
template <class F>
__device__ __forceinline__ void multiply_promoted(Accumulators<F>& values, Ring<F>& ring, int steps,
                                                  int warp) {
  constexpr int kParts = F::kColumns > 192 ? 2 : 1;
  constexpr int kCount = F::kColumns / 2 / kParts;
  constexpr bool kLooksAhead = F::kColumns > 128;
  float part[kCount];
  Described stage(ring, warp / 4);
  const auto take_next = [&](int step) {
    ring.advance();
    stage = {ring, warp / 4};
    if (step + 1 < steps) ring.wait_until_full();
  };
  const auto start = [&](int which) { start_stage<F>(part, stage, which * 2 * kCount, false); };
  unrolled<F::kColumns / 2>([&](int i) { values[i] = 0; });
  ring.wait_until_full();
  for (int step = 0; step < steps; ++step) {
    const Barrier empty = ring.empty();
    start(0);
    const std::conditional_t<F::kMath == Math::scaled, Factors<F>, NoFactors> factors(ring.scales(),
                                                                                      warp);
    unrolled<kParts>([&](int which) {
      if (which > 0) start(which);
      // A wide tile is bound by this loop, so it looks for the next stage while it waits anyway.
      if (which == kParts - 1 && kLooksAhead) take_next(step);
      wgmma::wait_for_groups<0>();
      wgmma::pin(part);
      if (which == kParts - 1) ring.release(empty);
      unrolled<kCount>(
          [&](int i) { values[which * kCount + i] += part[i] * factors.of(which * kCount + i); });
    });
    if (!kLooksAhead) take_next(step);
  }
}

}  // namespace warpgauge::gemm::hopper
