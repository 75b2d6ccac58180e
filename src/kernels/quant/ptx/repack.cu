// From ggml's layout to the one that tile.cuh reads.
//
// A quad is the four weights in one register of an mma. A lane has 64 in a unit: four for each
// block of 32 columns in the upper 16 rows, and then the same in the lower. A code is signed, and
// is read from the top of its byte, so that unpacking is a shift and a mask.

#include "gpu/device/launch.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/ptx/layout.hpp"

namespace warpgauge::quant::ptx {
namespace {

template <Format kFormat>
struct SourceUnit {
  static constexpr FormatInfo kInfo = info_of(kFormat);
  static constexpr int kBits = code_bits(kFormat);

  const uint8_t* first;
  int64_t row_bytes;

  [[nodiscard]] __device__ const uint8_t* row(int i) const { return first + i * row_bytes; }

  [[nodiscard]] __device__ uint32_t half_word(int of_row, int at) const {
    return *reinterpret_cast<const uint16_t*>(row(of_row) + at);
  }

  /// Weight `i` of a lane's quad, in kBits bits.
  [[nodiscard]] __device__ uint32_t code(int lane, int quad, int i) const {
    const int of_row = lane / 4 + quad % 2 * 8 + quad / 32 * 16;
    const int column = quad / 4 % 8 * kBlock + quad / 2 % 2 * 16 + lane % 4 * 4 + i;
    if (kFormat == Format::f16) return half_word(of_row, 2 * column);
    int stored = weight_at<kFormat>(row(of_row), column).code;
    if (kFormat == Format::q4_0) stored -= 8;
    if (kFormat == Format::q1_0 || kFormat == Format::tq2_0) stored = 1 - stored;
    return stored & ((1U << kBits) - 1);
  }

  /// Word `w` of a lane's codes.
  [[nodiscard]] __device__ uint32_t code_word(int lane, int w) const {
    if (kBits == 16) {
      // The words of two quads alternate, as the mma's registers do.
      const int quad = w / 4 * 2 + w % 2;
      return code(lane, quad, w & 2) | code(lane, quad, (w & 2) + 1) << 16U;
    }
    uint32_t word = 0;
    for (int i = 0; i < 4; ++i) {
      uint32_t byte = 0;
      if (kBits == 6) {
        // Three words hold three quads, and below them a third each of the fourth.
        byte = code(lane, w / 3 * 4 + w % 3, i) << 2U |
               (code(lane, w / 3 * 4 + 3, i) >> w % 3 * 2 & 3U);
      } else {
        // A block's four quads have the same field of four words.
        for (int field = 0; field < 8 / kBits; ++field)
          byte = byte << kBits | code(lane, 4 * (w / 4 * (8 / kBits) + field) + w % 4, i);
      }
      word |= byte << 8 * i;
    }
    return word;
  }

  /// Pair `h` of the factors' bytes. Those of rows g and g + 8 lie together.
  [[nodiscard]] __device__ uint32_t factor_pair(int h) const {
    if (kFormat == Format::q4_k) return half_word(h / 8, h % 8 * 2);
    const int of_row = h % 2 * 8 + h / 2 % 8 + h / 16 % 2 * 16;
    const int block = h / kStripRows;
    if (kFormat == Format::q6_k) return half_word(of_row, 192 + 2 * block);  // Its scales, then d.
    return half_word(of_row, block * kInfo.bytes + kInfo.factors_at);
  }
};

template <Format kFormat>
__global__ void repack_kernel(const uint8_t* weights, uint32_t* repacked, int units_in_strip) {
  const int64_t row_bytes = bytes_of(kFormat, kUnitColumns) * units_in_strip;
  const unsigned first_row = blockIdx.x / units_in_strip * kStripRows;
  const SourceUnit<kFormat> unit{weights + first_row * row_bytes +
                                     blockIdx.x % units_in_strip * bytes_of(kFormat, kUnitColumns),
                                 row_bytes};
  constexpr int kWords = unit_bytes(kFormat) / 4;
  for (int i = static_cast<int>(threadIdx.x); i < kWords; i += static_cast<int>(blockDim.x)) {
    const int pair = 2 * i - code_bytes(kFormat) / 2;
    // Each lane's codes come four words at a time.
    repacked[int64_t{blockIdx.x} * kWords + i] =
        pair < 0 ? unit.code_word(i / 4 % kWarpSize, i / (4 * kWarpSize) * 4 + i % 4)
                 : unit.factor_pair(pair) | unit.factor_pair(pair + 1) << 16U;
  }
}

}  // namespace

void repack(std::span<const SourceMatrix> matrices, const Call& call) {
  constexpr int kThreads = 256;
  auto* to = static_cast<uint32_t*>(call.context.prepared);
  for (const SourceMatrix& matrix : matrices) {
    const auto units = static_cast<int>(matrix.width / kUnitColumns);
    with_format(matrix.format, [&](auto tag) {
      launch_in_order(repack_kernel<decltype(tag)::value>,
                      {units * matrix.rows / kStripRows, kThreads}, call.context.stream,
                      call.inputs[matrix.input].as<const uint8_t>() + matrix.offset_bytes, to,
                      units);
    });
    to += matrix.size_bytes() / 4;
  }
}

}  // namespace warpgauge::quant::ptx
