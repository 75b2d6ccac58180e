#pragma once

// cuSOLVER, which is loaded at run time. Without it these throw an unsupported error.

#include <cuda_runtime_api.h>

#include "kernels/ternary/svd/svd.hpp"

namespace warpgauge::ternary {

/// Writes all the singular values of A, largest first, from a full SVD in fp64.
void find_spectrum(const Svd& svd, const void* a, double* values, cudaStream_t stream);

/// Its randomised SVD, with the same columns and steps.
Kernel cusolver_kernel(const Svd& svd);

}  // namespace warpgauge::ternary
