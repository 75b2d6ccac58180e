#pragma once

#include <cstdint>

#include "core/dtype.hpp"
#include "gpu/host/current_gpu.hpp"

namespace warpgauge::op {

/// Each 128 values of a row of x get the scale max(amax, 1e-4) / 448, and y is x times the scale's
/// reciprocal, rounded to e4m3. A row's last block may be shorter.
struct QuantizeFp8 {
  DType dtype = DType::bf16;  ///< Of x: fp16, bf16 or fp32.
  int64_t rows = 0;
  int64_t width = 0;
  const void* x = nullptr;
  void* y = nullptr;         ///< [rows, width], dense.
  float* scales = nullptr;   ///< [rows, width / 128], dense, with the quotient rounded up.
  int64_t x_stride = width;  ///< The elements from one row of x to the next.
};

void launch_quantize_fp8(const QuantizeFp8& job, const LaunchContext& context);

}  // namespace warpgauge::op
