#pragma once

// How the blocks of a cluster meet, and read one another's shared memory.

#include "gpu/device/ptx.cuh"

namespace warpgauge {

/// Waits for the whole cluster. Its blocks then see the barriers that the others have made.
__device__ inline void meet_cluster() {
  WG_SINCE_SM90(asm volatile("fence.mbarrier_init.release.cluster;" :: : "memory"));
  cluster_arrive();
  cluster_wait();
}

/// Waits for every thread of the cluster, and then sees what they have written.
__device__ inline void cluster_sync() {
  WG_SINCE_SM90(asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" :: : "memory"));
}

/// From the cluster's block `rank`, at its copy of `own`.
__device__ inline uint4 load_from_block([[maybe_unused]] uint32_t rank,
                                        [[maybe_unused]] const uint4* own) {
  uint4 bits{};
  WG_SINCE_SM90(asm volatile(
      "{\n.reg .b32 there;\nmapa.shared::cluster.u32 there, %4, %5;\n"
      "ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [there];\n}" : "=r"(bits.x),
      "=r"(bits.y), "=r"(bits.z), "=r"(bits.w) : "r"(shared_address(own)), "r"(rank) : "memory"));
  return bits;
}

}  // namespace warpgauge
