#pragma once

// The mainloop of a group of four warps, for each Math. It leaves the group's 64 rows of a tile in
// `values`.

#include "gpu/device/mma.cuh"
#include "kernels/gemm/hopper/form.cuh"

namespace warpgauge::gemm::hopper {

template <class F>
using Accumulators = float[F::kColumns / 2];

constexpr int kStepsInRow = kRowBytes / wgmma::kStepBytes;

template <class F, int kCount>
__device__ __forceinline__ void start_stage(float (&values)[kCount], uint32_t a, uint32_t b, bool adds) {
  // The next 16 of K are further along a row, or else 16 rows down.
  const auto operand = [](uint32_t address, bool is_across_k, int step) {
    return wgmma::moved(wgmma::describe(address, kBoxBytes), step * (is_across_k ? 2 * wgmma::kAtomBytes : wgmma::kStepBytes));
  };
  wgmma::begin_group();
  unrolled<kStepsInRow>([&](int step) {
    wgmma::multiply<typename F::In, F::kAAlongM, F::kBAlongN>(values, operand(a, F::kAAlongM, step), operand(b, F::kBAlongN, step), adds || step > 0);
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
__device__ __forceinline__ void multiply_direct(Accumulators<F>& values, Ring<F>& ring, int steps, int group, Epilogue& epilogue) {
  Barrier before = ring.empty();
  const auto take_step = [&](int step) {
    ring.wait_until_full();
    start_stage<F>(values, ring.a() + group * kBoxBytes, ring.b(), step > 0);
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
  static constexpr int kCount = F::kIsSwapped ? F::kColumns / 4 : F::kColumns / 32;
  float values[kCount];

  __device__ __forceinline__ Factors(const StepScales<F>& scales, int warp) {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    unrolled<kCount>([&](int i) {
      values[i] = F::kIsSwapped ? scales.tokens[i / 2 * 8 + lane % 4 * 2 + i % 2] * scales.weights[warp / 4]
                                : scales.tokens[warp * kWarpRows + lane / 4 + i % 2 * 8] * scales.weights[i / 2];
    });
  }

  [[nodiscard]] __device__ __forceinline__ float of(int accumulator) const {
    return values[F::kIsSwapped ? accumulator / 4 * 2 + accumulator % 2 : accumulator / 32 * 2 + accumulator / 2 % 2];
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
__device__ __forceinline__ void multiply_promoted(Accumulators<F>& values, Ring<F>& ring, int steps, int warp) {
  constexpr int kParts = F::kColumns > 192 ? 2 : 1;
  constexpr int kCount = F::kColumns / 2 / kParts;
  float part[kCount];
  const auto start = [&](int which) {
    start_stage<F>(part, ring.a() + warp / 4 * kBoxBytes, ring.b() + which * 2 * kCount * kRowBytes, false);
  };
  unrolled<F::kColumns / 2>([&](int i) { values[i] = 0; });
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    start(0);
    const std::conditional_t<F::kMath == Math::scaled, Factors<F>, NoFactors> factors(ring.scales(), warp);
    unrolled<kParts>([&](int which) {
      if (which > 0) start(which);
      wgmma::wait_for_groups<0>();
      wgmma::pin(part);
      if (which == kParts - 1) {
        __syncwarp();
        ring.release(ring.empty());
      }
      unrolled<kCount>([&](int i) { values[which * kCount + i] += part[i] * factors.of(which * kCount + i); });
    });
  }
}

/// A 16-bit number with this exponent counts in ones, so a 4-bit value can be its low bits.
template <class T>
constexpr uint16_t kUnpackingBias = std::is_same_v<T, __half> ? 0x6400 : 0x4300;

/// Values i and 4 + i of `word` are the pair in register i of wgmma's A. `rows` has the thread's two
/// rows' scales in its low halves, and their zero points, with the bias, in its high halves.
template <class T>
__device__ __forceinline__ uint4 unpack(uint32_t word, uint2 rows) {
  using Two = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
  uint32_t pairs[4];
  unrolled<4>([&](int i) {
    const uint32_t own = i % 2 == 0 ? rows.x : rows.y;
    const Two row = *reinterpret_cast<const Two*>(&own);
    uint32_t biased = 0;
    asm("lop3.b32 %0, %1, 0x000f000f, %2, 0xea;" : "=r"(biased) : "r"(word >> 4 * i), "r"(kUnpackingBias<T> * 0x10001U));
    const Two weights = __hmul2_rn(__hsub2_rn(*reinterpret_cast<const Two*>(&biased), Two{row.y, row.y}), Two{row.x, row.x});
    pairs[i] = *reinterpret_cast<const uint32_t*>(&weights);
  });
  return {pairs[0], pairs[1], pairs[2], pairs[3]};
}

/// A piece of the weights is widened while the tensor cores take the piece before.
template <class F>
__device__ __forceinline__ void multiply_unpacked(Accumulators<F>& values, Ring<F>& ring, int steps, int warp, int packed_bytes) {
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  const int groups = (packed_bytes - kPackedBytes) / kPackedGroupBytes;
  constexpr int kAtOnce = F::kMostOnSm == 3 ? 2 : kStepsInRow;  // As many as there are registers for.
  uint4 weights[2][kAtOnce];
  Barrier before = ring.empty();
  unrolled<F::kColumns / 2>([&](int i) { values[i] = 0; });
  wgmma::pin(values);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.wait_until_full();
    const std::byte* stage = ring.memory() + ring.stage * F::kStageBytes;
    uint4 words;
    const uint64_t b = wgmma::describe(ring.b(), 0);
    unrolled<2 * kStepsInRow / kAtOnce>([&](int piece) {
      const auto for_each = [&](const auto& action) {
        unrolled<kAtOnce>([&](int i) { action(weights[piece % 2][i], piece * kAtOnce + i); });
      };
      if (piece * kAtOnce % kStepsInRow == 0) words = reinterpret_cast<const uint4*>(stage)[(2 * warp + piece * kAtOnce / kStepsInRow) * kWarpSize + lane];
      uint2 rows[kAtOnce / 2];
      unrolled<kAtOnce / 2>([&](int i) {
        const int group = (piece * kAtOnce / 2 + i) * groups / 4;
        rows[i] = reinterpret_cast<const uint2*>(stage + kPackedBytes + group * kPackedGroupBytes)[8 * warp + lane / 4];
      });
      wgmma::wait_for_groups<1>();
      if (piece == 1 && step > 0) ring.release(before);
      for_each([&](uint4& a, int i) { a = unpack<typename F::In>(mma::element(words, i % kStepsInRow), rows[i % kAtOnce / 2]); });
      wgmma::pin(weights[piece % 2]);
      wgmma::begin_group();
      for_each([&](const uint4& a, int i) {
        const int offset_bytes = i / kStepsInRow * F::kColumns * kRowBytes + i % kStepsInRow * wgmma::kStepBytes;
        wgmma::multiply<typename F::In, false, false>(values, a, wgmma::moved(b, offset_bytes), true);
      });
      wgmma::end_group();
    });
    before = ring.empty();
  }
  wgmma::wait_for_groups<0>();
  wgmma::pin(values);
  ring.release(before);
}

}  // namespace warpgauge::gemm::hopper
