#pragma once

// 4-bit weights are repacked so that a stage is one run of memory, in which each thread finds its
// registers of wgmma's A as whole words.

#include <numeric>

#include "kernels/gemm/hopper/form.cuh"
#include "kernels/gemm/hopper/nibbles.cuh"
#include "kernels/gemm/layers.hpp"

// Offsets within a tile fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::gemm::hopper {

constexpr int kSmallestGroup = 32;

/// The scales that a row has in a stage.
constexpr int groups_in_stage(int64_t group) {
  return kPackedDepth / static_cast<int>(std::gcd(group, kPackedDepth));
}

constexpr int packed_stage_bytes(int groups) { return kPackedBytes + groups * kPackedGroupBytes; }

struct Checkpoint {
  W4a16 size;
  const uint32_t* qweight;
  const void* scales;
  const uint32_t* qzeros;

  /// From a matrix with eight columns in a word.
  [[nodiscard]] __device__ uint32_t in_row(const uint32_t* words, int64_t row,
                                           int64_t column) const {
    const auto place = static_cast<int>(
        size.packing == Packing::awq ? column % 8 / 2 + column % 2 * 4 : column % 8);
    return words[(row * size.n + column) / 8] >> 4 * place & 0xfU;
  }

  [[nodiscard]] __device__ uint32_t value(int64_t l, int64_t column) const {
    if (column >= size.n) return 0;
    if (size.packing == Packing::awq) return in_row(qweight, l, column);
    return qweight[l / 8 * size.n + column] >> l % 8 * 4 & 0xfU;
  }

  /// Of `column`, as it is to be row `row` of the tiles.
  template <class T>
  [[nodiscard]] __device__ uint32_t constants(int64_t l, int64_t column, int64_t row) const {
    if (column >= size.n) return 0;
    const uint32_t zero =
        (in_row(qzeros, l / size.group, column) + (size.packing == Packing::gptq ? 1 : 0)) % 16;
    const auto scale =
        static_cast<float>(static_cast<const T*>(scales)[l / size.group * size.n + column]);
    return Nibbles<T>::constants(scale, zero, row % kWarpRows >= 8);
  }
};

/// A block makes stage `index` of a matrix that starts at `packed`. Its threads stand for those
/// that will multiply it. Row r of the tiles is the checkpoint's column `column_of(r)`.
template <class T, class ColumnOf>
__device__ __forceinline__ void repack_stage(const Checkpoint& from, unsigned index,
                                             std::byte* packed, int groups,
                                             const ColumnOf& column_of) {
  const int64_t steps = from.size.k / kPackedDepth;
  const int warp = static_cast<int>(threadIdx.x / kWarpSize);
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  const int64_t row = index / steps * kTileRows + warp * kWarpRows + lane / 4;
  const int64_t first = index % steps * kPackedDepth;
  auto* stage = reinterpret_cast<uint32_t*>(packed + int64_t{index} * packed_stage_bytes(groups));
  for (int step = 0; step < kPackedDepth / 16; ++step) {
    uint32_t word = 0;
    for (int i = 0; i < 8; ++i)
      word |= from.value(first + 16 * step + lane % 4 * 2 + i % 4 / 2 * 8 + i / 4,
                         column_of(row + i % 2 * 8))
              << 4 * i;
    stage[((2 * warp + step / 4) * kWarpSize + lane) * 4 + step % 4] = word;
  }
  for (int group = 0; group < groups && lane % 4 < 2; ++group) {
    stage[(kPackedBytes + group * kPackedGroupBytes) / 4 + warp * kWarpRows + lane / 4 * 2 +
          lane % 4] = from.constants<T>(first + group * kPackedDepth / groups,
                                        column_of(row + lane % 4 * 8), row + lane % 4 * 8);
  }
}

}  // namespace warpgauge::gemm::hopper
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
