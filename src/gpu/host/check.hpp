#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

namespace warpgauge {

/// Throws an Error that says what was being done: check(cudaMalloc(...), "allocating").
void check(cudaError_t status, std::string_view doing);

/// Waits for the GPU, and says whether it still works. A fault poisons its process for good.
bool context_is_alive();

}  // namespace warpgauge
