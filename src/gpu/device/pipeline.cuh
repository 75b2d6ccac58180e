#pragma once

// A ring of stages in shared memory, which producers fill and consumers empty.
//
//   producer:  pipe.wait_until_empty();  start copies that complete on pipe.full();  advance
//   consumer:  pipe.wait_until_full();   read the stage;  arrive at pipe.empty();    advance

#include "gpu/device/tma.cuh"
#include "gpu/host/grid.hpp"

namespace warpgauge {

/// In shared memory.
template <int kMostStages>
struct PipelineBarriers {
  uint64_t full[kMostStages];
  uint64_t empty[kMostStages];

  /// One thread does this for each stage, before the block meets. The counts are of arrivals.
  __device__ void init(unsigned stage, uint32_t producers, uint32_t consumers) {
    Barrier(&full[stage]).init(producers);
    Barrier(&empty[stage]).init(consumers);
  }
};

/// One thread's place in the ring.
template <int kMostStages>
struct Pipeline {
  PipelineBarriers<kMostStages>& barriers;
  uint32_t stage = 0;
  uint32_t phase = 0;  ///< How often it has been round.

  [[nodiscard]] __device__ Barrier full() const { return Barrier(&barriers.full[stage]); }
  [[nodiscard]] __device__ Barrier empty() const { return Barrier(&barriers.empty[stage]); }

  __device__ void wait_until_full() const { full().wait(phase); }

  /// In the first round, every stage is.
  __device__ void wait_until_empty() const { empty().wait(phase - 1); }

  __device__ void advance(uint32_t stages) {
    if (++stage < stages) return;
    stage = 0;
    ++phase;
  }
};

/// One of a block's 16 hardware barriers, for so many threads. __syncthreads() has number 0.
struct NamedBarrier {
  int number;
  int threads;

  __device__ void sync() const {
    asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(threads) : "memory");
  }
  __device__ void arrive() const {
    asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(threads) : "memory");
  }
};

/// Tells the compiler that all lanes have the same value. A branch on it then does not diverge, and
/// what follows from it can stay in the uniform registers that wgmma and TMA take.
__device__ inline int uniform(int value) { return __shfl_sync(~0U, value, 0); }

__device__ inline int warp_in_block() { return uniform(static_cast<int>(threadIdx.x) / kWarpSize); }

}  // namespace warpgauge
