#pragma once

// The arguments of the kernels in chase.cubin.cu.

#include <cuda_runtime_api.h>

#include <cstdint>

namespace warpgauge::memory {

constexpr int kChaseUnroll = 16;
constexpr int kLineBytes = 128;
constexpr int kConstantBytes = 64 << 10;

/// A cycle of pointers. Each node has a slot of its own, and the next is `step` slots on.
struct Chain {
  uint64_t base = 0;
  uint64_t nodes = 0;
  uint64_t slot_bytes = 0;
  uint64_t step = 1;  ///< Coprime with `nodes`.
  /// If not 0, a node lies a random multiple of this into its slot, so that the nodes do not share
  /// their low address bits, and with them a set of the cache.
  uint32_t grain_bytes = 0;
  uint32_t lanes = 1;  ///< Pointers side by side in each node.

  [[nodiscard]] __host__ __device__ uint64_t address(uint64_t node) const {
    const uint64_t slot = node * step % nodes;
    const uint64_t start = base + slot * slot_bytes;
    if (grain_bytes == 0) return start;
    uint64_t hash = (slot + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 29U) * 0xbf58476d1ce4e5b9 >> 32U;
    return start + (hash * (slot_bytes / grain_bytes) >> 32U) * grain_bytes;
  }
};

/// Of all blocks, only the first that lands on this SM works. Each launch needs a new ticket.
struct Pin {
  int sm = -1;  ///< With none, all work.
  uint32_t ticket = 0;
};

struct ChaseResult {
  int64_t cycles;
  uint64_t end;  ///< Where the chase stopped.
};

struct Chase {
  Chain chain;
  Pin pin;
  uint64_t first_warmed =
      0;          ///< The whole block reads the nodes from here to the end of the cycle.
  int steps = 0;  ///< In a lap, for each warp. A multiple of kChaseUnroll.
  int laps = 1;   ///< Only the last is timed.
  int warps = 1;  ///< Of a block. Each chases its own stretch.
  ChaseResult* results = nullptr;  ///< For each warp.
};

/// The cycles of two kinds of access to one line.
struct LineTimes {
  float atomic;
  float load;
};

struct LineSurvey {
  Chain lines;
  Pin pin;
  LineTimes* times = nullptr;
};

struct ConstantChase {
  int steps = 0;
  int laps = 0;
  ChaseResult* result = nullptr;
};

}  // namespace warpgauge::memory
