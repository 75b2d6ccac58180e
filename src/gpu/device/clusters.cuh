#pragma once

// How the blocks of a cluster meet, and write to one another's shared memory.

#include "gpu/device/ptx.cuh"

namespace warpgauge {

// A launch without clusters has one block in each.
#define WG_CLUSTER_REGISTER(function, name)                      \
  __device__ inline int function() {                             \
    int value = 0;                                               \
    WG_SINCE_SM90(asm("mov.u32 %0, %%" name ";" : "=r"(value))); \
    return value;                                                \
  }

WG_CLUSTER_REGISTER(rank_in_cluster, "cluster_ctarank")
WG_CLUSTER_REGISTER(cluster_in_grid, "clusterid.x")
WG_CLUSTER_REGISTER(clusters_in_grid, "nclusterid.x")

#undef WG_CLUSTER_REGISTER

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

/// The same place in the shared memory of the cluster's block `rank`.
__device__ inline uint32_t address_in_block([[maybe_unused]] uint32_t rank, uint32_t address) {
  WG_SINCE_SM90(asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank)));
  return address;
}

/// Stores in another block, and counts the bytes on its barrier.
__device__ inline void store_async([[maybe_unused]] uint32_t to, [[maybe_unused]] float4 four,
                                   [[maybe_unused]] uint32_t barrier) {
  WG_SINCE_SM90(
      asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, "
                   "%3, %4, %5}, [%1];" ::"r"(to),
                   "r"(barrier), "f"(four.x), "f"(four.y), "f"(four.z), "f"(four.w) : "memory"));
}

}  // namespace warpgauge
