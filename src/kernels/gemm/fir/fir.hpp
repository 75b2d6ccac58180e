#pragma once

// y[i] = h[0] x[i] + ... + h[taps - 1] x[i + taps - 1], for each i whose window lies within x.
// A call's inputs are x and h.

#include <cstdint>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::gemm {

struct Filter {
  DType dtype;
  int64_t samples;
  int64_t taps;

  [[nodiscard]] int64_t outputs() const { return samples - taps + 1; }
};

Kernel direct_fir_kernel(const Filter& filter);

// Both of these multiply rows of x, where they lie, by a band matrix of the taps.

Kernel tensor_fir_kernel(const Filter& filter);
Kernel cublas_fir_kernel(const Filter& filter);

}  // namespace warpgauge::gemm
