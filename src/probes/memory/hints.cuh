#pragma once

// Global loads and stores with the cache operators of PTX.

#include <cstdint>

namespace warpgauge::memory {

/// Cache at all levels; in L2 alone; or as streaming data, which is evicted first.
enum class Hint { ca, cg, cs };

#define WG_WITH_HINT(before, plain, ...)                                   \
  if constexpr (kHint == Hint::ca) asm volatile(before plain __VA_ARGS__); \
  if constexpr (kHint == Hint::cg) asm volatile(before "cg" __VA_ARGS__);  \
  if constexpr (kHint == Hint::cs) asm volatile(before "cs" __VA_ARGS__)

template <Hint kHint>
__device__ __forceinline__ uint64_t load_pointer(uint64_t address) {
  uint64_t value = 0;
  WG_WITH_HINT("ld.global.", "ca", ".u64 %0, [%1];" : "=l"(value) : "l"(address));
  return value;
}

template <Hint kHint>
__device__ __forceinline__ uint32_t load_word(const uint32_t* from) {
  uint32_t value = 0;
  WG_WITH_HINT("ld.global.", "ca", ".u32 %0, [%1];" : "=r"(value) : "l"(from));
  return value;
}

template <Hint kHint>
__device__ __forceinline__ uint4 load_vector(const uint4* from) {
  uint4 v;
  WG_WITH_HINT("ld.global.", "ca", ".v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(v.x), "=r"(v.y),
               "=r"(v.z), "=r"(v.w) : "l"(from));
  return v;
}

/// The store that goes with ca is the plain one, write-back.
template <Hint kHint>
__device__ __forceinline__ void store_vector(uint4* to, uint4 v) {
  WG_WITH_HINT("st.global.", "wb", ".v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(v.x), "r"(v.y),
               "r"(v.z), "r"(v.w) : "memory");
}

#undef WG_WITH_HINT

__device__ inline void store_pointer(uint64_t address, uint64_t value) {
  asm volatile("st.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
}

}  // namespace warpgauge::memory
