#pragma once

// What the kernels of all probes share.

#include <cstdint>

#include "gpu/device/pack.cuh"
#include "gpu/device/ptx.cuh"

/// A kernel that the host finds by its name.
#define WG_PROBE_KERNEL extern "C" __global__ void

namespace warpgauge {

__device__ inline uint32_t sm_id() {
  uint32_t id = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

/// Memory accesses stay on their side of it.
__device__ inline int64_t read_cycles() {
  int64_t cycles = 0;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
  return cycles;
}

/// The cycles of `rounds` calls of `body`, from the second of two laps. The first lap brings the
/// code into the instruction cache.
template <class Body>
__device__ __forceinline__ int64_t time_loop(int rounds, const Body& body, int laps = 2) {
  int64_t cycles = 0;
  // The compiler may peel a loop whose count it knows, and then it is there twice.
  asm volatile("" : "+r"(laps));
#pragma unroll 1
  do {
    int left = rounds;
    const int64_t start = read_cycles();
#pragma unroll 1
    do {
      body();
    } while (--left > 0);
    cycles = read_cycles() - start;
  } while (--laps > 0);
  return cycles;
}

}  // namespace warpgauge
