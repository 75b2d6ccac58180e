#include "measure/timing/gate.hpp"

#include "gpu/device/launch.cuh"
#include "gpu/device/ptx.cuh"

namespace warpgauge {
namespace {

constexpr uint64_t kGateTimeoutNs = 50'000'000;

/// The replacement policy is not strictly by age, so one L2 of reads would leave old lines.
constexpr int kEvictionFactor = 4;

/// Each holds the last ticket for which it happened.
struct Flags {
  unsigned opened;
  unsigned gave_up;
};

__global__ void gate_kernel(volatile Flags* flags, unsigned ticket) {
  const uint64_t start_ns = global_time_ns();
  while (static_cast<int>(flags->opened - ticket) < 0) {
    if (global_time_ns() - start_ns > kGateTimeoutNs) {
      flags->gave_up = ticket;
      return;
    }
  }
}

/// The same as __ldcg, which the linter's clang does not declare.
__device__ uint4 load_through_l2(const uint4* from) {
  uint4 words;
  asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(from));
  return words;
}

__global__ void evict_kernel(uint4* zeros, int64_t count) {
  unsigned seen = 0;
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
    const uint4 words = load_through_l2(zeros + i);
    seen |= words.x | words.y | words.z | words.w;
  }
  if (seen != 0) zeros->x = 0;  // It keeps the loads from being optimised away.
}

}  // namespace

Gate::Gate() : flags_(sizeof(Flags)) {}

bool Gate::hold(cudaStream_t stream, const std::function<void()>& enqueue) {
  volatile Flags* flags = reinterpret_cast<Flags*>(flags_.data());
  launch_in_order(gate_kernel, {1, 1}, stream, flags, ++ticket_);
  try {
    enqueue();
  } catch (...) {
    flags->opened = ticket_;
    throw;
  }
  flags->opened = ticket_;
  return flags->gave_up != ticket_;
}

CacheEvictor::CacheEvictor() : zeros_(kEvictionFactor * current_gpu().l2_bytes) {
  check(cudaMemset(zeros_.data(), 0, zeros_.size_bytes()), "clearing the eviction buffer");
  check(cudaDeviceSynchronize(), "clearing the eviction buffer");
}

void CacheEvictor::unpin_lines() {
  // A card that cannot pin lines has none to release.
  if (cudaCtxResetPersistingL2Cache() != cudaSuccess) cudaGetLastError();
}

void CacheEvictor::evict(cudaStream_t stream) const {
  unpin_lines();
  const int64_t count = zeros_.size_bytes() / static_cast<int64_t>(sizeof(uint4));
  launch_in_order(evict_kernel, striding_grid(count), stream,
                  reinterpret_cast<uint4*>(zeros_.data()), count);
}

}  // namespace warpgauge
