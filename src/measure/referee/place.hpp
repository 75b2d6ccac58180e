#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace warpgauge {

/// Where a user's tensors are. The referee does the same on both sides, so its tests need no GPU.
struct Place {
  bool on_gpu = false;
  cudaStream_t stream = nullptr;

  /// In the order of the stream.
  void copy(void* to, const void* from, int64_t size_bytes) const;

  /// Waits for the stream.
  void wait() const;
};

/// Pinned memory in which the blocks of a kernel leave their totals, one use at a time.
constexpr int64_t kTotalsBytes = int64_t{1} << 20;
std::byte* totals_memory();

}  // namespace warpgauge
