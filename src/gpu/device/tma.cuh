#pragma once

// The tensor memory accelerator (TMA) of sm_90, and the barriers that its copies complete on.
// A copy to the block's own memory names .shared::cta. With .shared::cluster, sm_120 and sm_121
// call into the driver, which then reserves a stack for every thread of the card.

#include <cuda.h>

#include "gpu/device/ptx.cuh"

#if __CUDA_ARCH__ >= 900
#define WG_WAIT "try_wait"  // It lets the warp sleep.
#else
#define WG_WAIT "test_wait"
#endif

namespace warpgauge {

/// An mbarrier. A phase ends when so many have arrived, and all the bytes that they expect.
class Barrier {
 public:
  __device__ explicit Barrier(uint64_t* barrier) : address_(shared_address(barrier)) {}

  __device__ void init(uint32_t arrivals = 1) const {
    init_unfenced(arrivals);
    WG_SINCE_SM90(asm volatile("fence.proxy.async.shared::cta;" :: : "memory"));
  }

  /// TMA sees it after this thread's next init().
  __device__ void init_unfenced([[maybe_unused]] uint32_t arrivals) const {
    WG_SINCE_SM80(asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address_),
                               "r"(arrivals) : "memory"));
  }

  __device__ void arrive() const {
    WG_SINCE_SM80(asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address_) : "memory"));
  }

  /// Arrives once this thread's copy_async() calls so far have finished.
  __device__ void arrive_after_copies() const {
    WG_SINCE_SM80(
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address_) : "memory"));
  }

  /// It also counts as an arrival.
  __device__ void expect([[maybe_unused]] uint32_t bytes) const {
    WG_SINCE_SM90(
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_),
                     "r"(bytes) : "memory"));
  }

  /// At the same barrier of the cluster's block `rank`.
  __device__ void arrive_in_block([[maybe_unused]] uint32_t rank) const {
    WG_SINCE_SM90(
        asm volatile("{\n.reg .b32 there;\nmapa.shared::cluster.u32 there, %0, %1;\n"
                     "mbarrier.arrive.shared::cluster.b64 _, [there];\n}" ::"r"(address_),
                     "r"(rank) : "memory"));
  }

  /// Until that phase has ended. The first is 0, and the one before it ended at the start.
  __device__ void wait([[maybe_unused]] uint32_t phase) const {
    WG_SINCE_SM80(asm volatile("{\n.reg .pred open;\nWAIT: mbarrier." WG_WAIT
                               ".parity.shared.b64 open, [%0], %1;\n"
                               "@!open bra WAIT;\n}" ::"r"(address_),
                               "r"(phase % 2) : "memory"));
  }

  [[nodiscard]] __device__ uint32_t address() const { return address_; }

 private:
  uint32_t address_;
};

#undef WG_WAIT

/// 16 bytes, with the cp.async that sm_80 has in place of TMA.
__device__ inline void copy_async([[maybe_unused]] uint32_t to, [[maybe_unused]] const void* from) {
  WG_SINCE_SM80(asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to),
                             "l"(__cvta_generic_to_global(from)) : "memory"));
}

/// The same if `is_there`, and otherwise it writes zeros and reads nothing.
__device__ inline void copy_async_or_zeros([[maybe_unused]] uint32_t to,
                                           [[maybe_unused]] const void* from,
                                           [[maybe_unused]] bool is_there) {
  WG_SINCE_SM80(asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to),
                             "l"(__cvta_generic_to_global(from)),
                             "r"(is_there ? 16 : 0) : "memory"));
}

/// Four bytes, through L1.
__device__ inline void copy_word_async([[maybe_unused]] uint32_t to,
                                       [[maybe_unused]] const void* from) {
  WG_SINCE_SM80(asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to),
                             "l"(__cvta_generic_to_global(from)) : "memory"));
}

/// A multiple of 16 bytes that are read once, so L2 drops them first.
__device__ inline void load_bulk([[maybe_unused]] uint32_t to, [[maybe_unused]] const void* from,
                                 [[maybe_unused]] uint32_t bytes, [[maybe_unused]] Barrier done) {
  WG_SINCE_SM90(asm volatile(
      "{\n.reg .b64 once;\ncreatepolicy.fractional.L2::evict_first.b64 once;\n"
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], "
      "[%1], "
      "%2, [%3], once;\n}" ::"r"(to),
      "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(done.address()) : "memory"));
}

/// True for one lane of the warp. Unlike a test of the lane, it lets the compiler use the uniform
/// registers that TMA's instructions take.
__device__ inline bool elect_one() {
  uint32_t elected = 0;
  WG_SINCE_SM90(asm volatile(
      "{\n.reg .pred p;\nelect.sync _|p, 0xffffffff;\nselp.b32 %0, 1, 0, p;\n}" : "=r"(elected)));
  return elected != 0;
}

/// The first element of a box in a batch of matrices. What lies outside is read as 0, and is not
/// written.
struct BoxAt {
  int column;
  int row;
  int matrix;
};

__device__ inline void prefetch_map([[maybe_unused]] const CUtensorMap& map) {
  WG_SINCE_SM90(asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory"));
}

// With the policy `once`, L2 drops the box first.
#define WG_LOAD_BOX(name, rank, hint, coordinates, policy, At, ...)                            \
  __device__ inline void name([[maybe_unused]] uint32_t to,                                    \
                              [[maybe_unused]] const CUtensorMap& map, [[maybe_unused]] At at, \
                              [[maybe_unused]] Barrier done) {                                 \
    WG_SINCE_SM90(asm volatile(                                                                \
        "{\n.reg .b64 once;\ncreatepolicy.fractional.L2::evict_first.b64 once;\n"              \
        "cp.async.bulk.tensor." rank ".shared::cta.global.mbarrier::complete_tx::bytes" hint   \
        " [%0], [%1, {" coordinates "}], [%2]" policy ";\n}" ::"r"(to),                        \
        "l"(&map), "r"(done.address()), __VA_ARGS__ : "memory"));                              \
  }
#define WG_LOAD_BOXES(rank, coordinates, At, ...)                   \
  WG_LOAD_BOX(load_box, rank, "", coordinates, "", At, __VA_ARGS__) \
  WG_LOAD_BOX(load_box_once, rank, ".L2::cache_hint", coordinates, ", once", At, __VA_ARGS__)

WG_LOAD_BOXES("3d", "%3, %4, %5", BoxAt, "r"(at.column), "r"(at.row), "r"(at.matrix))
WG_LOAD_BOXES("4d", "%3, %4, %5, %6", int4, "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w))

#undef WG_LOAD_BOX
#undef WG_LOAD_BOXES

/// One read of L2 fills the same place, and counts on the same barrier, in each block of `ranks`.
__device__ inline void multicast_box([[maybe_unused]] uint32_t to,
                                     [[maybe_unused]] const CUtensorMap& map,
                                     [[maybe_unused]] BoxAt at, [[maybe_unused]] Barrier done,
                                     [[maybe_unused]] uint16_t ranks) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
      "cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(at.column), "r"(at.row), "r"(at.matrix), "r"(done.address()), "h"(ranks)
      : "memory");
#endif
}

/// Each thread that has written what a store_box() will read calls this first.
__device__ inline void fence_proxy_async() {
  WG_SINCE_SM90(asm volatile("fence.proxy.async.shared::cta;" :: : "memory"));
}

__device__ inline void store_box([[maybe_unused]] const CUtensorMap& map, [[maybe_unused]] BoxAt at,
                                 [[maybe_unused]] uint32_t from) {
  WG_SINCE_SM90(asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.column), "r"(at.row), "r"(at.matrix), "r"(from) : "memory"));
}

__device__ inline void store_box([[maybe_unused]] const CUtensorMap& map, [[maybe_unused]] int4 at,
                                 [[maybe_unused]] uint32_t from) {
  WG_SINCE_SM90(asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(from) : "memory"));
}

/// Until all but the last kPending of this thread's stores have read their shared memory.
template <int kPending>
__device__ inline void wait_for_stores_to_read() {
  WG_SINCE_SM90(asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory"));
}

}  // namespace warpgauge
