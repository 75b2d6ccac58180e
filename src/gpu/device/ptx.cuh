#pragma once

// One named function for each piece of PTX. Those that need sm_90 do nothing before it, where the
// host never asks for a dependent launch or a cluster.

#include <cstdint>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define WG_SINCE_SM90(...) __VA_ARGS__
#else
#define WG_SINCE_SM90(...)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define WG_SINCE_SM80(...) __VA_ARGS__
#else
#define WG_SINCE_SM80(...)
#endif

namespace warpgauge {

/// Lets the next kernel's blocks take their places, then waits until every earlier kernel has
/// finished and its writes can be seen. Each kernel waits before it ends, so the order is
/// transitive.
__device__ inline void wait_for_earlier_kernels() {
  WG_SINCE_SM90(asm volatile("griddepcontrol.launch_dependents;"));
  WG_SINCE_SM90(asm volatile("griddepcontrol.wait;" :: : "memory"));
}

/// The same in two steps, for kernels that may be short. Whatever comes before the first step
/// delays the next launch, and whatever comes after the second delays this one's loads, so the work
/// on addresses belongs between them. The block must be flat in z.
class Prologue {
 public:
  __device__ Prologue() { WG_SINCE_SM90(asm volatile("griddepcontrol.launch_dependents;")); }

  /// Keeps the first step ahead of the reads of parameters, which miss the constant cache. Only a
  /// profiler sees this event, but ptxas moves nothing across it. That saves 0.15 us in a short
  /// kernel that only writes, and costs 0.05 in one that reads.
  __device__ static void pin_first_step() { WG_SINCE_SM90(asm volatile("pmevent 0;")); }

  /// Has this address worked out before the wait.
  __device__ __forceinline__ void needs(const void* address) {
    const auto bits = reinterpret_cast<uintptr_t>(address);
    zero_ &= static_cast<uint32_t>(bits) & static_cast<uint32_t>(bits >> 32U);
  }

  /// Brings a __grid_constant__ parameter into both constant caches, the indexed and the immediate.
  /// A miss after the wait would add 0.2 us to a kernel that takes 1.4.
  template <class Parameter>
  __device__ __forceinline__ void fetch(const Parameter& parameter) {
    constexpr unsigned kLast = sizeof(Parameter) / 4 - 1;
    constexpr unsigned kLineWords = 16;
    const auto* words = reinterpret_cast<const uint32_t*>(&parameter);
#pragma unroll
    for (unsigned word = 0; word < kLast + kLineWords; word += kLineWords) {
      zero_ &= words[min(word, kLast) + threadIdx.z] & words[min(word, kLast)];
    }
  }

  __device__ __forceinline__ void wait() const {
    WG_SINCE_SM90(
        asm volatile("{\n.reg .pred always;\nsetp.eq.b32 always, %0, 0;\n"
                     "@always griddepcontrol.wait;\n}" ::"r"(zero_) : "memory"));
  }

 private:
  /// The compiler does not know that it is 0, so the wait depends on all that goes into it.
  uint32_t zero_ = threadIdx.z;
};

template <class Parameter>
__device__ __forceinline__ void wait_for_earlier_kernels(const Parameter& parameter) {
  Prologue prologue;
  prologue.fetch(parameter);
  prologue.wait();
}

__device__ inline uint64_t global_time_ns() {
  uint64_t time_ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

// Stores to global memory, if `wanted`. The compiler sometimes splits a plain 16-byte store into
// four, and moves the work behind a conditional one into a branch.

#define WG_STORE_IF(instruction, ...)                                                              \
  asm volatile("{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %1, 0;\n@wanted st.global." instruction \
               ";\n}" ::"l"(__cvta_generic_to_global(target)),                                     \
               "r"(wanted ? 1 : 0), __VA_ARGS__                                                    \
               : "memory")

__device__ inline void store_if(bool wanted, void* target, uint4 bits) {
  WG_STORE_IF("v4.b32 [%0], {%2, %3, %4, %5}", "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w));
}

__device__ inline void store_if(bool wanted, void* target, uint2 bits) {
  WG_STORE_IF("v2.b32 [%0], {%2, %3}", "r"(bits.x), "r"(bits.y));
}

__device__ inline void store_if(bool wanted, void* target, uint32_t bits) {
  WG_STORE_IF("b32 [%0], %2", "r"(bits));
}

__device__ inline void store_if(bool wanted, void* target, uint16_t bits) {
  WG_STORE_IF("b16 [%0], %2", "h"(bits));
}

__device__ inline void store_if(bool wanted, void* target, uint8_t bits) {
  WG_STORE_IF("b8 [%0], %2", "r"(uint32_t{bits}));
}

#undef WG_STORE_IF

__device__ inline uint32_t select_word(bool wanted, uint32_t a, uint32_t b) {
  uint32_t result = 0;
  asm("{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %3, 0;\nselp.b32 %0, %1, %2, wanted;\n}"
      : "=r"(result)
      : "r"(a), "r"(b), "r"(wanted ? 1 : 0));
  return result;
}

/// 2^x to two units in the last place. A subnormal result becomes 0.
__device__ inline float fast_exp2(float x) {
  float result = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/// 1/x to one unit in the last place. Subnormals become 0.
__device__ inline float fast_reciprocal(float x) {
  float result = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/// a/b to two units in the last place, over the whole range and without a branch.
__device__ inline float fast_divide(float a, float b) {
  float result = 0;
  asm("div.full.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

/// The larger, or NaN if either is.
__device__ inline float max_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  float result = 0;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  return a > b || a != a ? a : b;
#endif
}

/// 1/sqrt(x) to two units in the last place. A subnormal counts as 0.
__device__ inline float fast_rsqrt(float x) {
  float result = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Makes a barrier that opens once `bytes` have arrived through send_to_block().
__device__ inline void expect_bytes([[maybe_unused]] uint64_t* barrier,
                                    [[maybe_unused]] uint32_t bytes) {
  WG_SINCE_SM90(
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                   "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;\n"
                   "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(barrier)),
                   "r"(bytes) : "memory"));
}

__device__ inline void wait_for_bytes([[maybe_unused]] uint64_t* barrier) {
  WG_SINCE_SM90(
      asm volatile("{\n.reg .pred open;\n"
                   "WAIT: mbarrier.try_wait.parity.shared::cta.b64 open, [%0], 0;\n"
                   "@!open bra WAIT;\n}" ::"r"(shared_address(barrier)) : "memory"));
}

/// Stores `word` in the cluster's block `rank`, at its copy of `slot`, and counts it on its
/// `barrier`.
__device__ inline void send_to_block([[maybe_unused]] uint32_t rank,
                                     [[maybe_unused]] uint32_t* slot,
                                     [[maybe_unused]] uint32_t word,
                                     [[maybe_unused]] uint64_t* barrier) {
  WG_SINCE_SM90(asm volatile(
      "{\n.reg .b32 slot, barrier;\n"
      "mapa.shared::cluster.u32 slot, %0, %2;\n"
      "mapa.shared::cluster.u32 barrier, %1, %2;\n"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [slot], %3, [barrier];\n}" ::
          "r"(shared_address(slot)),
      "r"(shared_address(barrier)), "r"(rank), "r"(word) : "memory"));
}

__device__ inline void cluster_arrive() {
  WG_SINCE_SM90(asm volatile("barrier.cluster.arrive.relaxed;" :: : "memory"));
}

__device__ inline void cluster_wait() {
  WG_SINCE_SM90(asm volatile("barrier.cluster.wait;" :: : "memory"));
}

}  // namespace warpgauge
