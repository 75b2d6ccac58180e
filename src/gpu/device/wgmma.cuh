#pragma once

// The matrix instruction of sm_90a, wgmma, which four warps issue together. Code for any other
// architecture gets empty functions.

#include <cstdint>

#include "gpu/device/pack.cuh"
#include "gpu/device/wgmma_multiply.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WG_ON_SM90A(...) __VA_ARGS__
#else
#define WG_ON_SM90A(...)
#endif

namespace warpgauge::wgmma {

constexpr int kThreads = 128;
constexpr int kRows = 64;
constexpr int kStepBytes = 32;  ///< Of K, in one instruction.
constexpr int kSwizzleBytes = 128;
constexpr int kAtomBytes = 8 * kSwizzleBytes;  ///< The swizzle repeats after eight rows.

/// An operand in shared memory, in swizzled rows of 128 bytes as TMA writes them. Rows that run
/// along M or N hold 64 elements, and `next_bytes` leads to the next 64.
__device__ inline uint64_t describe(uint32_t address, uint32_t next_bytes) {
  constexpr uint64_t kSwizzled = uint64_t{1} << 62U;
  return (address & 0x3ffffU) / 16 | uint64_t{next_bytes / 16} << 16U |
         uint64_t{kAtomBytes / 16} << 32U | kSwizzled;
}

/// The same operand, so many bytes on. No carry leaves the address, so 32 bits do.
__device__ inline uint64_t moved(uint64_t operand, uint32_t bytes) {
  return (operand & ~uint64_t{UINT32_MAX}) | (static_cast<uint32_t>(operand) + bytes / 16);
}

/// Comes before the first product of a group.
__device__ inline void begin_group() {
  WG_ON_SM90A(asm volatile("wgmma.fence.sync.aligned;" :: : "memory"));
}

__device__ inline void end_group() {
  WG_ON_SM90A(asm volatile("wgmma.commit_group.sync.aligned;" :: : "memory"));
}

/// Until all but the last kPending groups are done.
template <int kPending>
__device__ inline void wait_for_groups() {
  WG_ON_SM90A(asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory"));
}

/// Keeps the compiler from moving work on these registers across a wait, or into a group.
template <int kCount>
__device__ __forceinline__ void pin([[maybe_unused]] float (&values)[kCount]) {
  WG_ON_SM90A(unrolled<kCount>([&](int i) { asm volatile("" : "+f"(values[i]) : : "memory"); }));
}

template <int kCount>
__device__ __forceinline__ void pin([[maybe_unused]] uint4 (&operands)[kCount]) {
  WG_ON_SM90A(unrolled<kCount>([&](int i) {
    uint4& a = operands[i];
    asm volatile("" : "+r"(a.x), "+r"(a.y), "+r"(a.z), "+r"(a.w) : : "memory");
  }));
}

/// Four warps give registers back, or take those that others have given, to have kCount each.
template <int kCount>
__device__ inline void give_registers() {
  WG_ON_SM90A(asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount)));
}

template <int kCount>
__device__ inline void take_registers() {
  WG_ON_SM90A(asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount)));
}

/// Four 8 x 8 matrices of 16-bit values, laid out as accumulators are. Lane i gives the address of
/// row i.
__device__ inline void store_matrices([[maybe_unused]] uint32_t row, [[maybe_unused]] uint4 words) {
  WG_ON_SM90A(
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                   "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w) : "memory"));
}

}  // namespace warpgauge::wgmma
