#pragma once

// The arguments of the kernels in async.cubin.cu.

#include <cuda.h>

#include <cstdint>

namespace warpgauge::memory {

constexpr int kAsyncThreads = 256;
constexpr int kAsyncUnroll = 8;

/// The tensor that tiled copies read. A tile is some rows of kTileRowBytes.
constexpr int kTensorRowBytes = 4096;
constexpr int kTileRowBytes = 128;

/// A block keeps kStages barriers' worth of bulk copies under way.
constexpr int kStages = 4;
constexpr int kStageBytes = 16 << 10;

struct AsyncCopy {
  CUtensorMap tensor{};  ///< For tiled copies.
  const uint32_t* from = nullptr;
  uint32_t piece_mask = 0;  ///< The set is a power of two of pieces, each of one copy.
  uint32_t piece_bytes = 0;
  int rounds = 0;
  int per_stage = 1;  ///< Copies on one barrier.
  int64_t* cycles = nullptr;
  int* is_wrong = nullptr;
};

}  // namespace warpgauge::memory
