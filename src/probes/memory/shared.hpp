#pragma once

// The arguments of the kernels in shared.cubin.cu.

#include <cstdint>

namespace warpgauge::memory {

constexpr int kSharedUnroll = 16;
constexpr int kSharedThreads = 1024;
/// What the kernels for bandwidth sweep: two vectors for each thread.
constexpr int kSweptBytes = 2 * 16 * kSharedThreads;

struct BlockResult {
  int64_t cycles;
  int64_t is_right;
};

struct SharedJob {
  int rounds = 0;  ///< Of kSharedUnroll accesses.
  int words = 0;   ///< Between lanes in a chase, or all that there are in a test of the size.
  BlockResult* results = nullptr;  ///< For each block.
};

}  // namespace warpgauge::memory
