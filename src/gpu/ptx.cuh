#pragma once

// One named function for each piece of PTX. Those that need sm_90 do nothing before it, where the
// host never asks for a dependent launch or a cluster.

#include <cstdint>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define WG_SINCE_SM90(...) __VA_ARGS__
#else
#define WG_SINCE_SM90(...)
#endif

namespace warpgauge {

/// Lets the next kernel's blocks take their places, then waits until every earlier kernel has
/// finished and its writes can be seen. Each kernel waits before it ends, so the order is
/// transitive.
__device__ inline void wait_for_earlier_kernels() {
  WG_SINCE_SM90(asm volatile("griddepcontrol.launch_dependents;"));
  WG_SINCE_SM90(asm volatile("griddepcontrol.wait;" :: : "memory"));
}

/// The same, but first brings a __grid_constant__ parameter into both constant caches, the indexed
/// and the immediate. A miss after the wait would add 0.2 us to a kernel that takes 1.4.
/// The block must be flat in z.
template <class Parameter>
__device__ __forceinline__ void wait_for_earlier_kernels(
    [[maybe_unused]] const Parameter& parameter) {
  WG_SINCE_SM90(asm volatile("griddepcontrol.launch_dependents;"));
  constexpr unsigned kLast = sizeof(Parameter) / 4 - 1;
  constexpr unsigned kLineWords = 16;
  const auto* words = reinterpret_cast<const uint32_t*>(&parameter);
  // The compiler does not know that this is 0, so it keeps the reads, and keeps them here.
  [[maybe_unused]] uint32_t zero = threadIdx.z;
#pragma unroll
  for (unsigned word = 0; word < kLast + kLineWords; word += kLineWords) {
    zero &= words[min(word, kLast) + threadIdx.z] & words[min(word, kLast)];
  }
  WG_SINCE_SM90(
      asm volatile("{\n.reg .pred always;\nsetp.eq.b32 always, %0, 0;\n"
                   "@always griddepcontrol.wait;\n}" ::"r"(zero) : "memory"));
}

__device__ inline uint64_t global_time_ns() {
  uint64_t time_ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

/// One 16-byte store to global memory, if `wanted`. The compiler sometimes splits a plain one into
/// four, and moves the work behind a conditional one into a branch.
__device__ inline void store_vector(void* target, uint4 words, bool wanted) {
  asm volatile(
      "{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %5, 0;\n"
      "@wanted st.global.v4.b32 [%0], {%1, %2, %3, %4};\n}" ::"l"(__cvta_generic_to_global(target)),
      "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(wanted ? 1 : 0)
      : "memory");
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
