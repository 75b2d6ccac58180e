#pragma once

// The ptx tier's layout of weights, which has the same bytes as ggml's in another order.
//
// A strip is 32 rows, whose results make one block of the next stage's activations. A unit is 256
// columns of a strip: one warp's work, with the codes in the order of its lanes' mma operands, and
// then the factors. A piece is the units that one copy brings to shared memory.

#include <bit>
#include <cstdint>
#include <span>

#include "kernels/quant/formats.hpp"
#include "measure/spec/tensor.hpp"

namespace warpgauge::quant::ptx {

constexpr int kStripRows = 32;
constexpr int kUnitColumns = 256;
constexpr int kUnitBlocks = kUnitColumns / kBlock;
constexpr int kPieceBytes = 18 << 10;

constexpr int unit_bytes(Format format) {
  return static_cast<int>(kStripRows * bytes_of(format, kUnitColumns));
}

constexpr int units_in_piece(Format format) {
  return static_cast<int>(std::bit_floor<unsigned>(kPieceBytes / unit_bytes(format)));
}

constexpr int code_bits(Format format) {
  switch (format) {
    case Format::q1_0: return 1;
    case Format::tq2_0: return 2;
    case Format::q6_k: return 6;
    case Format::q8_0: return 8;
    case Format::f16: return 16;
    default: return 4;
  }
}

/// Of a unit. Its factors follow them.
constexpr int code_bytes(Format format) {
  return kStripRows * kUnitColumns * code_bits(format) / 8;
}

/// A matrix in one of a call's inputs, in ggml's layout.
struct SourceMatrix {
  int input;
  int64_t offset_bytes;
  int64_t rows;
  int64_t width;
  Format format;

  [[nodiscard]] int64_t size_bytes() const { return rows * bytes_of(format, width); }
};

/// Writes the matrices one after another, each strip by strip and unit by unit.
void repack(std::span<const SourceMatrix> matrices, const Call& call);

}  // namespace warpgauge::quant::ptx
