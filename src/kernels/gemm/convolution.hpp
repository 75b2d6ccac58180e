#pragma once

#include <cstdint>

#include "core/dtype.hpp"

namespace warpgauge::gemm {

/// One direction of a convolution: down the image, or across it.
struct Window {
  int64_t input = 0;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;  ///< At each end.
  int64_t dilation = 1;

  [[nodiscard]] constexpr int64_t reach() const { return dilation * (taps - 1) + 1; }
  [[nodiscard]] constexpr int64_t output() const {
    return (input + 2 * padding - reach()) / stride + 1;
  }

  /// It may lie in the padding.
  [[nodiscard]] constexpr int64_t place_of(int64_t output_place, int64_t tap) const {
    return output_place * stride - padding + tap * dilation;
  }
};

/// A forward cross-correlation with sums in fp32. A call's inputs are x [images, H, W, channels]
/// and w [filters, R, S, channels], and its output is y [images, P, Q, filters].
struct Convolution {
  DType dtype = DType::fp16;
  int64_t images = 0;
  int64_t channels = 0;
  int64_t filters = 0;
  Window down;
  Window across;
};

}  // namespace warpgauge::gemm
