#pragma once

// A warp's products of bf16 weights, which are laid out as f16 is, with 1 to 8 vectors in bf16.

#include "kernels/quant/ptx/activations.cuh"
#include "kernels/quant/ptx/tile.cuh"

namespace warpgauge::quant::ptx {

template <Format kFormat>
class Dense {
 public:
  static constexpr bool kExists = kFormat == Format::f16;
  static constexpr bool kTakesBatches = true;

  __device__ explicit Dense(unsigned lane) : lane_(lane) {}

  /// Columns past the batch are 0.
  __device__ __forceinline__ void load(const Activations& in, unsigned unit) {
    constexpr int kAtOnce = 8;
    const unsigned vector = lane_ / 4;
    const Packet* own =
        in.packets + ((vector * in.units + unit) * kUnitBlocks * kBf16Packets + lane_ % 4);
    unrolled<kSteps / kAtOnce>([&](int part) {
      Packet packets[kAtOnce];
      await<true>(
          packets, in.tag, [&](int i) { return own + ptrdiff_t{4} * (part * kAtOnce + i); },
          [&](int) { return vector < in.batch; });
      unrolled<kAtOnce>([&](int i) { values_[part * kAtOnce + i] = packets[i].payload; });
    });
  }

  __device__ __forceinline__ void add(const std::byte* unit) {
    const Tile<kFormat> tiles[2]{{unit, 0, lane_}, {unit, 1, lane_}};
    unrolled<kSteps>([&](int step) {
      unrolled<2>(
          [&](int i) { sums_[i] = mma::bf16(tiles[i].step(step), values_[step], sums_[i]); });
    });
  }

  /// Writes the strip's sums, and starts the next.
  __device__ __forceinline__ void hand_in(float* partials, unsigned batch) {
    store_columns(partials, lane_, batch, [&](int i) { return mma::element(sums_[i / 4], i % 4); });
    sums_[0] = sums_[1] = {};
  }

 private:
  static constexpr int kSteps = kUnitColumns / 16;

  unsigned lane_;
  uint2 values_[kSteps]{};
  float4 sums_[2]{};
};

}  // namespace warpgauge::quant::ptx
