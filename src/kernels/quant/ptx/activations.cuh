#pragma once

// Q8_1 in the order of the mma's operands. A vector of the batch is a column of the mma.

#include "gpu/bits.cuh"
#include "gpu/mma.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/ptx/layout.hpp"

namespace warpgauge::quant::ptx {

/// The activations beside one unit of weights.
struct UnitOfActivations {
  uint4 codes[kUnitBlocks / 2][kWarpSize];  ///< A lane's operands for two blocks.
  float d[kMostBatch][kUnitBlocks];
  __half s[kMostBatch][kUnitBlocks];
};

/// A warp quantises one block of one vector, of which each lane has a value.
__device__ __forceinline__ void put_block(UnitOfActivations* units, unsigned block, unsigned vector,
                                          float value) {
  const unsigned i = threadIdx.x % kWarpSize;
  const unsigned j = block % kUnitBlocks;
  UnitOfActivations& unit = units[block / kUnitBlocks];
  const Quantiser quantiser(
      __uint_as_float(max_of_lanes(__float_as_uint(fabsf(value)), kWarpSize)));
  const int code = quantiser.code(value);
  auto* operands = reinterpret_cast<int8_t*>(&unit.codes[j / 2][4 * vector + i / 4 % 4]);
  operands[j % 2 * 8 + i / 16 * 4 + i % 4] = static_cast<int8_t>(code);
  unit.d[vector][j] = __half2float(quantiser.d());
  unit.s[vector][j] = quantiser.s(sum_of_lanes(code, kWarpSize));
}

/// A lane's share of a unit of activations. Its sums are for kVectors vectors: one, or two of
/// eight.
template <int kVectors>
struct Operands {
  uint4 codes[kUnitBlocks / 2];
  float4 steps[kVectors][2];
  uint32_t sums;  ///< The `s` of two blocks.

  /// From L2, since other SMs have written them. Columns past the batch repeat its last vector.
  __device__ __forceinline__ void load(const UnitOfActivations& unit, unsigned batch) {
    const unsigned t = threadIdx.x % 4;
    const unsigned last = kVectors == 1 ? 0 : batch - 1;
    const unsigned vector = min(threadIdx.x % kWarpSize / 4, last);
    unrolled<kUnitBlocks / 2>([&](int i) { codes[i] = __ldcg(&unit.codes[i][4 * vector + t]); });
    unrolled<2 * kVectors>([&](int i) {
      steps[i / 2][i % 2] =
          __ldcg(reinterpret_cast<const float4*>(unit.d[min(2 * t + i / 2, last)]) + i % 2);
    });
    sums = __ldcg(reinterpret_cast<const uint32_t*>(unit.s[vector]) + t);
  }

  [[nodiscard]] __device__ __forceinline__ uint2 block(int j) const {
    const uint4& two = codes[j / 2];
    return j % 2 == 0 ? uint2{two.x, two.y} : uint2{two.z, two.w};
  }

  [[nodiscard]] __device__ __forceinline__ float d(int v, int j) const {
    return mma::element(steps[v][j / 4], j % 4);
  }
};

}  // namespace warpgauge::quant::ptx
