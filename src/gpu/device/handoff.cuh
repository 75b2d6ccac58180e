#pragma once

// How a block tells a later one that its results are in the workspace, with no kernel before it to
// clear a flag. A flag holds one 64-bit number only from its writer until its one reader, so
// whatever else the workspace held is taken for "not yet".
//
// Blocks start in the order of their indices, so a wait for an earlier block always ends.

#include <cstdint>

namespace warpgauge {

struct Handoff {
  static constexpr uint64_t kReady = 0x7fd3'a1c5'96e4'b82dULL;
  uint64_t flag;

  /// By one thread, after a barrier of those that wrote.
  __device__ void signal() {
    asm volatile("st.release.gpu.global.b64 [%0], %1;" ::"l"(__cvta_generic_to_global(&flag)),
                 "l"(kReady)
                 : "memory");
  }

  /// By one thread, before a barrier of those that read.
  __device__ void await() {
    uint64_t seen = 0;
    while (seen != kReady)
      asm volatile("ld.acquire.gpu.global.b64 %0, [%1];"
                   : "=l"(seen)
                   : "l"(__cvta_generic_to_global(&flag))
                   : "memory");
    flag = 0;
  }
};

}  // namespace warpgauge
