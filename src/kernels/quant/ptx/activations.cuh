#pragma once

// Q8_1 in the order of the mma's operands. A vector of the batch is a column of the mma.

#include "gpu/device/bits.cuh"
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

}  // namespace warpgauge::quant::ptx
