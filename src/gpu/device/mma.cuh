#pragma once

// A warp's matrix products, most of them from sm_80. With g = lane / 4 and t = lane % 4, a lane
// holds a quarter of each half of K: `a` for rows g, g + 8, g and g + 8, and `b` for column g. Its
// sums are columns 2t and 2t + 1 of row g, and then of row g + 8.

#include <cuda_fp16.h>

#include <type_traits>

#include "gpu/device/ptx.cuh"

#if __CUDA_ARCH__ >= 750
#define WG_SINCE_SM75(...) __VA_ARGS__
#else
#define WG_SINCE_SM75(...)
#endif

namespace warpgauge::mma {

#define WG_MMA(name, form, Accumulators, kind)                                                     \
  __device__ __forceinline__ Accumulators name([[maybe_unused]] uint4 a, [[maybe_unused]] uint2 b, \
                                               Accumulators sums) {                                \
    WG_SINCE_SM80(                                                                                 \
        asm("mma.sync.aligned." form                                                               \
            " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : kind(sums.x),     \
            kind(sums.y), kind(sums.z), kind(sums.w) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w),     \
            "r"(b.x), "r"(b.y)));                                                                  \
    return sums;                                                                                   \
  }

/// The same over one half of K.
#define WG_HALF_MMA(name, since, form, Accumulators, kind)                                       \
  __device__ __forceinline__ Accumulators name([[maybe_unused]] uint2 a,                         \
                                               [[maybe_unused]] uint32_t b, Accumulators sums) { \
    since(asm("mma.sync.aligned." form                                                           \
              " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};" : kind(sums.x),             \
              kind(sums.y), kind(sums.z), kind(sums.w) : "r"(a.x), "r"(a.y), "r"(b)));           \
    return sums;                                                                                 \
  }

WG_MMA(int8, "m16n8k32.row.col.s32.s8.s8.s32", int4, "+r")
WG_MMA(fp16, "m16n8k16.row.col.f32.f16.f16.f32", float4, "+f")
WG_MMA(bf16, "m16n8k16.row.col.f32.bf16.bf16.f32", float4, "+f")
WG_MMA(tf32, "m16n8k8.row.col.f32.tf32.tf32.f32", float4, "+f")
/// Counts the bits that are set on both sides.
WG_MMA(bits, "m16n8k256.row.col.s32.b1.b1.s32.and.popc", int4, "+r")
WG_HALF_MMA(half_int8, WG_SINCE_SM80, "m16n8k16.row.col.s32.s8.s8.s32", int4, "+r")
WG_HALF_MMA(half_fp16, WG_SINCE_SM75, "m16n8k8.row.col.f32.f16.f16.f32", float4, "+f")

#undef WG_MMA
#undef WG_HALF_MMA

/// T is __half or __nv_bfloat16. sm_75 has fp16 alone, at half the depth.
template <class T>
__device__ __forceinline__ float4 sixteen_bits(uint4 a, uint2 b, float4 sums) {
#if __CUDA_ARCH__ < 800
  return half_fp16({a.z, a.w}, b.y, half_fp16({a.x, a.y}, b.x, sums));
#else
  return std::is_same_v<T, __half> ? fp16(a, b, sums) : bf16(a, b, sums);
#endif
}

/// Floats, to about 20 bits: each is split into the 11 bits that tf32 keeps and the rest.
__device__ __forceinline__ float4 fp32(float4 a, float2 b, float4 sums) {
  const auto high = [](float x) { return __float_as_uint(x) & 0xffffe000U; };
  const auto low = [&](float x) { return __float_as_uint(x - __uint_as_float(high(x))); };
  const uint4 a_high{high(a.x), high(a.y), high(a.z), high(a.w)};
  const uint2 b_high{high(b.x), high(b.y)};
  sums = tf32({low(a.x), low(a.y), low(a.z), low(a.w)}, b_high, sums);
  return tf32(a_high, b_high, tf32(a_high, {low(b.x), low(b.y)}, sums));
}

/// Four 8 x 8 matrices of 16-bit values from shared memory. Lane i gives the address of row i, and
/// gets two neighbours of each matrix: in row g, or if kTransposed in column g.
template <bool kTransposed = false>
__device__ __forceinline__ uint4 load_matrices([[maybe_unused]] uint32_t row) {
  uint4 words{};
#define WG_LOAD_MATRICES(form)                                                      \
  WG_SINCE_SM75(asm volatile("ldmatrix.sync.aligned.m8n8.x4" form                   \
                             ".shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(words.x), \
                             "=r"(words.y), "=r"(words.z), "=r"(words.w) : "r"(row) : "memory"))
  if constexpr (kTransposed) {
    WG_LOAD_MATRICES(".trans");
  }
  if constexpr (!kTransposed) {
    WG_LOAD_MATRICES("");
  }
#undef WG_LOAD_MATRICES
  return words;
}

/// Element `i` of a vector of four.
template <class Four>
__device__ __forceinline__ auto element(const Four& four, int i) {
  return i == 0 ? four.x : i == 1 ? four.y : i == 2 ? four.z : four.w;
}

}  // namespace warpgauge::mma
