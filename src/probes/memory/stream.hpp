#pragma once

// The arguments of the kernels in stream.cubin.cu.

#include <cuda_runtime_api.h>

#include <cstdint>

#include "gpu/device/divisor.cuh"

namespace warpgauge::memory {

constexpr int kStreamThreads = 512;
constexpr int kStreamUnroll = 8;
constexpr int64_t kTileBytes = int64_t{kStreamThreads} * 16;

/// Each block takes the next kStreamUnroll tiles, round and round the set. Blocks start in order,
/// so the set is swept in order, which long-lived blocks that drift apart would not do.
struct Sweep {
  const uint4* from = nullptr;
  uint4* to = nullptr;
  Divisor tiles;
  uint32_t tiles_between_sms = 0;  ///< If not 0, each SM has a set of its own.
  uint32_t last_sm = 0;
  int* is_wrong = nullptr;
};

/// Each thread reads kStreamUnroll single words.
struct StridedRead {
  const uint32_t* from = nullptr;
  uint32_t stride_words = 1;
  uint32_t word_mask = 0;  ///< The set is a power of two.
  int* is_wrong = nullptr;
};

constexpr int kDispatchThreads = 128;
constexpr int kDispatchBytes = 4096;

}  // namespace warpgauge::memory
