#pragma once

// How the blocks of a cluster meet, and write to one another's shared memory.

#include "gpu/device/ptx.cuh"

namespace warpgauge {

// A launch without clusters has one block in each.
#define WG_CLUSTER_REGISTER(function, name) \
  __device__ inline int function() { \
    int value = 0; \
    WG_SINCE_SM90(asm("mov.u32 %0, %%" name ";" : "=r"(value))); \
    return value; \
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

/// Stores in the cluster's block `rank`, at its copy of `slot`, and counts on its copy of `barrier`.
__device__ inline void send_to_block([[maybe_unused]] uint32_t rank, [[maybe_unused]] uint32_t slot,
                                     [[maybe_unused]] float4 four, [[maybe_unused]] uint32_t barrier) {
  WG_SINCE_SM90(asm volatile(
      "{\n.reg .b32 slot, barrier;\n"
      "mapa.shared::cluster.u32 slot, %0, %2;\n"
      "mapa.shared::cluster.u32 barrier, %1, %2;\n"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [slot], {%3, %4, %5, %6}, [barrier];\n}" ::
          "r"(slot), "r"(barrier), "r"(rank), "f"(four.x), "f"(four.y), "f"(four.z), "f"(four.w) : "memory"));
}

}  // namespace warpgauge
