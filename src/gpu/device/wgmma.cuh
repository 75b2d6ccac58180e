#pragma once

// The matrix instruction of sm_90a, wgmma, which four warps issue together. Code for any other
// architecture gets empty functions.

#include <cstdint>
#include <type_traits>

#include "gpu/device/pack.cuh"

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

/// Keeps the compiler from moving a use of `sums` across a wait.
template <int kCount>
__device__ __forceinline__ void pin([[maybe_unused]] float (&sums)[kCount]) {
  WG_ON_SM90A(unrolled<kCount>([&](int i) { asm volatile("" : "+f"(sums[i]) : : "memory"); }));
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

/// Four 8 x 8 matrices of 16-bit values, laid out as sums are. Lane i gives the address of row i.
__device__ inline void store_matrices([[maybe_unused]] uint32_t row, [[maybe_unused]] uint4 words) {
  WG_ON_SM90A(
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                   "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w) : "memory"));
}

// PTX names each register of the sums, so each width needs its own list.
#define WG_NAMES_32                                                                            \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, " \
  "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define WG_NAMES_64                                                                            \
  WG_NAMES_32                                                                                  \
  ", "                                                                                         \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, " \
  "%50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define WG_NAMES_96                                                                    \
  WG_NAMES_64                                                                          \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define WG_NAMES_128                                                                     \
  WG_NAMES_96                                                                            \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, "   \
  "%110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, " \
  "%124, %125, %126, %127"
#define WG_SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WG_SUMS_16(i) WG_SUMS_4(i), WG_SUMS_4((i) + 4), WG_SUMS_4((i) + 8), WG_SUMS_4((i) + 12)
#define WG_SUMS_32 WG_SUMS_16(0), WG_SUMS_16(16)
#define WG_SUMS_64 WG_SUMS_32, WG_SUMS_16(32), WG_SUMS_16(48)
#define WG_SUMS_96 WG_SUMS_64, WG_SUMS_16(64), WG_SUMS_16(80)
#define WG_SUMS_128 WG_SUMS_96, WG_SUMS_16(96), WG_SUMS_16(112)

#define WG_ISSUE(form, count, factors, adding, transposes)                \
  asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, " adding           \
               ", 0;\n"                                                   \
               "wgmma.mma_async.sync.aligned." form " {" WG_NAMES_##count \
               "}, " factors ", adds, 1, 1" transposes ";\n}"             \
               : WG_SUMS_##count                                          \
               : "l"(a), "l"(b), "r"(adds ? 1 : 0), "n"(int{kAAlongM}), "n"(int{kBAlongN}))

#define WG_ISSUE_FOR_TYPE(shape, count, factors, adding, transposes)         \
  if constexpr (std::is_same_v<T, __half>) {                                 \
    WG_ISSUE(shape "k16.f32.f16.f16", count, factors, adding, transposes);   \
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {                   \
    WG_ISSUE(shape "k16.f32.bf16.bf16", count, factors, adding, transposes); \
  } else {                                                                   \
    WG_ISSUE(shape "k32.f32.e4m3.e4m3", count, factors, adding, "");         \
  }

/// Starts sums = A B, or sums += A B if `adds`, for 64 rows and 2 kCount columns. Lane i of warp w
/// holds rows 16 w + i / 4 and 8 below it. Each four sums are two neighbours in the first row and
/// the same in the second, from column 2 (i % 4), and the next four are 8 columns on.
template <class T, bool kAAlongM, bool kBAlongN, int kCount>
__device__ __forceinline__ void multiply([[maybe_unused]] float (&sums)[kCount],
                                         [[maybe_unused]] uint64_t a, [[maybe_unused]] uint64_t b,
                                         [[maybe_unused]] bool adds) {
  static_assert(sizeof(T) == 2 || !(kAAlongM || kBAlongN), "the rows of fp8 must run along K");
  static_assert(kCount == 32 || kCount == 64 || kCount == 96 || kCount == 128);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (kCount == 32) {
    WG_ISSUE_FOR_TYPE("m64n64", 32, "%32, %33", "%34", ", %35, %36")
  } else if constexpr (kCount == 64) {
    WG_ISSUE_FOR_TYPE("m64n128", 64, "%64, %65", "%66", ", %67, %68")
  } else if constexpr (kCount == 96) {
    WG_ISSUE_FOR_TYPE("m64n192", 96, "%96, %97", "%98", ", %99, %100")
  } else {
    WG_ISSUE_FOR_TYPE("m64n256", 128, "%128, %129", "%130", ", %131, %132")
  }
#endif
}

}  // namespace warpgauge::wgmma
