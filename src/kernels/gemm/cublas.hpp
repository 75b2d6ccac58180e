#pragma once

#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

/// The algorithms that cuBLASLt proposes, as candidates. Throws an unsupported error if it is not
/// installed, or has none.
Kernel cublas_kernel(const Product& product);

/// The elements from one stored row of a matrix to the next, and from one matrix of a batch to the
/// next. Matrices of a batch may overlap.
struct Steps {
  int64_t row;
  int64_t matrix;
};

struct ProductSteps {
  Steps a;
  Steps b;
  Steps c;
};

/// The same for matrices with gaps. Only the `data` of a call's tensors counts.
Kernel strided_cublas_kernel(const Product& product, const ProductSteps& steps);

}  // namespace warpgauge::gemm
