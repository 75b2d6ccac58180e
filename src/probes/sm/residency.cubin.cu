// Kernels that are held to a number of registers.

#include "gpu/device/clusters.cuh"
#include "probes/probe.cuh"
#include "probes/sm/residency.hpp"

namespace warpgauge::sm {
namespace {

/// Keeps kCount values alive through a timed loop. It gives the cycles, or 0 if their sum is wrong.
template <int kCount>
__device__ int64_t press(const Pressure& job) {
  const auto own = static_cast<float>(threadIdx.x % 2);
  float values[kCount];
  unrolled<kCount>([&](int i) { values[i] = own + static_cast<float>(i); });
  __syncthreads();
  const int64_t start = read_cycles();
  __syncthreads();  // Busy warps would keep the others from reading the clock.
  int left = job.rounds;
#pragma unroll 1
  do {
    unrolled<kCount>([&](int i) { values[i] = __fadd_rn(values[i], job.step); });
  } while (--left > 0);
  __syncthreads();
  const int64_t cycles = read_cycles() - start;
  float total = 0;
  unrolled<kCount>([&](int i) { total += values[i] - static_cast<float>(i); });
  const bool is_right = total == kCount * (own + job.step * static_cast<float>(job.rounds));
  return __syncthreads_and(is_right ? 1 : 0) != 0 ? cycles : 0;
}

/// A block stays long enough for all that fit beside it to arrive.
template <int kCount>
__device__ void count_residents(const Pressure& job) {
  constexpr int64_t kStayCycles = 100'000;
  if (press<kCount>(job) == 0) return;
  if (threadIdx.x == 0) {
    job.results[blockIdx.x] = atomicAdd(job.residents + sm_id(), 1) + 1;
    for (const int64_t start = read_cycles(); read_cycles() - start < kStayCycles;) {
    }
    // It waits for the result, so the block has not left before the count says so.
    if (atomicSub(job.residents + sm_id(), 1) < 1) job.results[blockIdx.x] = 0;
  }
  __syncthreads();
}

}  // namespace

#define WG_OCCUPY(limit)                                                        \
  WG_PROBE_KERNEL WG_MOST_REGISTERS(limit) occupy_##limit(const Pressure job) { \
    count_residents<limit>(job);                                                \
  }
#define WG_SPILL(limit)                                                        \
  WG_PROBE_KERNEL WG_MOST_REGISTERS(limit) spill_##limit(const Pressure job) { \
    job.results[blockIdx.x] = press<kLiveValues>(job);                         \
  }

// The linter's clang does not know the attribute.
#ifdef __NVCC__
#define WG_MOST_REGISTERS __maxnreg__
#else
#define WG_MOST_REGISTERS(limit)
#endif

WG_OCCUPANCY_LIMITS(WG_OCCUPY)
WG_SPILL_LIMITS(WG_SPILL)

WG_PROBE_KERNEL meet_in_cluster(const Pressure job) {
  cluster_sync();
  job.residents[blockIdx.x] = 1;
}

}  // namespace warpgauge::sm
