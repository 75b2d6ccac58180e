#pragma once

// wgmma at each width. PTX names every register of the accumulators, so each needs its own list.

#include <cstdint>
#include <type_traits>

#include "gpu/device/types.cuh"

namespace warpgauge::wgmma {

#define WG_NAMES_4 "%0, %1, %2, %3"
#define WG_NAMES_8 WG_NAMES_4 ", %4, %5, %6, %7"
#define WG_NAMES_16 WG_NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define WG_NAMES_24 WG_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define WG_NAMES_32 WG_NAMES_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define WG_NAMES_40 WG_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define WG_NAMES_48 WG_NAMES_40 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define WG_NAMES_56 WG_NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define WG_NAMES_64 WG_NAMES_56 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define WG_NAMES_72 WG_NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define WG_NAMES_80 WG_NAMES_72 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define WG_NAMES_88 WG_NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define WG_NAMES_96 WG_NAMES_88 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define WG_NAMES_104 WG_NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define WG_NAMES_112 WG_NAMES_104 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define WG_NAMES_120 WG_NAMES_112 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define WG_NAMES_128 WG_NAMES_120 ", %120, %121, %122, %123, %124, %125, %126, %127"

#define WG_FOUR(i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define WG_REGISTERS_4 WG_FOUR(0)
#define WG_REGISTERS_8 WG_REGISTERS_4, WG_FOUR(4)
#define WG_REGISTERS_16 WG_REGISTERS_8, WG_FOUR(8), WG_FOUR(12)
#define WG_REGISTERS_24 WG_REGISTERS_16, WG_FOUR(16), WG_FOUR(20)
#define WG_REGISTERS_32 WG_REGISTERS_24, WG_FOUR(24), WG_FOUR(28)
#define WG_REGISTERS_40 WG_REGISTERS_32, WG_FOUR(32), WG_FOUR(36)
#define WG_REGISTERS_48 WG_REGISTERS_40, WG_FOUR(40), WG_FOUR(44)
#define WG_REGISTERS_56 WG_REGISTERS_48, WG_FOUR(48), WG_FOUR(52)
#define WG_REGISTERS_64 WG_REGISTERS_56, WG_FOUR(56), WG_FOUR(60)
#define WG_REGISTERS_72 WG_REGISTERS_64, WG_FOUR(64), WG_FOUR(68)
#define WG_REGISTERS_80 WG_REGISTERS_72, WG_FOUR(72), WG_FOUR(76)
#define WG_REGISTERS_88 WG_REGISTERS_80, WG_FOUR(80), WG_FOUR(84)
#define WG_REGISTERS_96 WG_REGISTERS_88, WG_FOUR(88), WG_FOUR(92)
#define WG_REGISTERS_104 WG_REGISTERS_96, WG_FOUR(96), WG_FOUR(100)
#define WG_REGISTERS_112 WG_REGISTERS_104, WG_FOUR(104), WG_FOUR(108)
#define WG_REGISTERS_120 WG_REGISTERS_112, WG_FOUR(112), WG_FOUR(116)
#define WG_REGISTERS_128 WG_REGISTERS_120, WG_FOUR(120), WG_FOUR(124)

#define WG_ISSUE(form, count, operands, adding, transposes, ...)          \
  asm volatile("{\n.reg .pred adds;\nsetp.ne.b32 adds, " adding           \
               ", 0;\n"                                                   \
               "wgmma.mma_async.sync.aligned." form " {" WG_NAMES_##count \
               "}, " operands ", adds, 1, 1" transposes ";\n}"            \
               : WG_REGISTERS_##count                                     \
               : __VA_ARGS__)

#define WG_ISSUE_FOR_TYPE(n, count, operands, adding, transposes, ...)                         \
  if constexpr (std::is_same_v<T, __half>) {                                                   \
    WG_ISSUE("m64n" #n "k16.f32.f16.f16", count, operands, adding, transposes, __VA_ARGS__);   \
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {                                     \
    WG_ISSUE("m64n" #n "k16.f32.bf16.bf16", count, operands, adding, transposes, __VA_ARGS__); \
  } else {                                                                                     \
    WG_ISSUE("m64n" #n "k32.f32.e4m3.e4m3", count, operands, adding, "", __VA_ARGS__);         \
  }

// The inputs are numbered on from `count`.
#define WG_WIDTH(n, count, i1, i2, i3, i4, i5, i6)                                             \
  if constexpr (kCount == (count) && std::is_same_v<A, uint4>) {                               \
    WG_ISSUE_FOR_TYPE(n, count, "{%" #count ", %" #i1 ", %" #i2 ", %" #i3 "}, %" #i4, "%" #i5, \
                      ", %" #i6, "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b),               \
                      "r"(adds ? 1 : 0), "n"(int{kBAlongN}))                                   \
  } else if constexpr (kCount == (count)) {                                                    \
    WG_ISSUE_FOR_TYPE(n, count, "%" #count ", %" #i1, "%" #i2, ", %" #i3 ", %" #i4, "l"(a),    \
                      "l"(b), "r"(adds ? 1 : 0), "n"(int{kAAlongM}), "n"(int{kBAlongN}))       \
  }

/// Starts d = A B, or d += A B if `adds`, for 64 rows and 2 kCount columns. Lane i of warp w holds
/// rows 16 w + i / 4 and 8 below it. Each four accumulators are two neighbours in the first row and
/// the same in the second, from column 2 (i % 4), and the next four are 8 columns on.
///
/// `b` is from describe(). So is `a`, or else it is a uint4 with the warp's 16 rows, as mma has
/// them.
template <class T, bool kAAlongM, bool kBAlongN, int kCount, class A>
__device__ __forceinline__ void multiply([[maybe_unused]] float (&d)[kCount],
                                         [[maybe_unused]] const A& a, [[maybe_unused]] uint64_t b,
                                         [[maybe_unused]] bool adds) {
  static_assert(sizeof(T) == 2 || !(kAAlongM || kBAlongN), "the rows of fp8 must run along K");
  static_assert(kCount == 4 || (kCount % 8 == 0 && kCount <= 112) || kCount == 128);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  WG_WIDTH(8, 4, 5, 6, 7, 8, 9, 10)
  WG_WIDTH(16, 8, 9, 10, 11, 12, 13, 14)
  WG_WIDTH(32, 16, 17, 18, 19, 20, 21, 22)
  WG_WIDTH(48, 24, 25, 26, 27, 28, 29, 30)
  WG_WIDTH(64, 32, 33, 34, 35, 36, 37, 38)
  WG_WIDTH(80, 40, 41, 42, 43, 44, 45, 46)
  WG_WIDTH(96, 48, 49, 50, 51, 52, 53, 54)
  WG_WIDTH(112, 56, 57, 58, 59, 60, 61, 62)
  WG_WIDTH(128, 64, 65, 66, 67, 68, 69, 70)
  WG_WIDTH(144, 72, 73, 74, 75, 76, 77, 78)
  WG_WIDTH(160, 80, 81, 82, 83, 84, 85, 86)
  WG_WIDTH(176, 88, 89, 90, 91, 92, 93, 94)
  WG_WIDTH(192, 96, 97, 98, 99, 100, 101, 102)
  WG_WIDTH(208, 104, 105, 106, 107, 108, 109, 110)
  WG_WIDTH(224, 112, 113, 114, 115, 116, 117, 118)
  WG_WIDTH(256, 128, 129, 130, 131, 132, 133, 134)
#endif
}

}  // namespace warpgauge::wgmma
