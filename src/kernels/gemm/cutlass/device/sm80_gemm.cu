// GEMM on tensor cores by mma.sync, which every card from Ampere on has.

#include "kernels/gemm/cutlass/device/warp_gemm.cuh"

namespace warpgauge::gemm::offers {
namespace {

namespace arch = cutlass::arch;

/// A stage holds 64 bytes of K, and an instruction takes 32 of them.
template <class In, int Columns, int Stages>
using EightWarps =
    Tiling<Size<128, Columns, 4 * kVector<In>>, Size<64, Columns / 4, 4 * kVector<In>>,
           Size<16, 8, 2 * kVector<In>>, Stages>;

template <class Of, class A, class B, class Multiply = arch::OpMultiplyAdd, class Arch = arch::Sm80,
          class Tiles = EightWarps<typename Of::In, 256, 3>>
using Mma = WarpGemm<Of, A, B, Tiles, arch::OpClassTensorOp, Arch, Multiply,
                     kVector<typename Of::In>, kVector<typename Of::Out>>;

using Floats = Types<float, float, float>;
using Fp8s = Types<Fp8, float, Bf16>;

template <class Half, class A, class B>
struct MmaHalf : Mma<Types<Half, float, Half>, A, B> {};
struct MmaFp16Sums : Mma<Types<Fp16, Fp16, Fp16>, N, T> {};
struct MmaTf32 : Mma<Floats, N, T> {};
struct MmaFp32ViaFp16 : Mma<Floats, N, T, arch::OpMultiplyAddFastF16> {};
struct MmaFp64 : DoubleGemm<arch::Sm80, Size<8, 8, 4>> {};
struct MmaInt8 : Mma<Types<int8_t, int32_t, int32_t>, N, T, arch::OpMultiplyAddSaturate> {};
struct MmaInt4 : Mma<Types<cutlass::int4b_t, int32_t, int32_t>, N, T, arch::OpMultiplyAddSaturate> {
};
struct MmaFp8Fast : Mma<Fp8s, N, T, arch::OpMultiplyAddFastAccum, arch::Sm89> {};
/// It keeps two sets of sums, so its tile is half as large.
struct MmaFp8Promoted : Mma<Fp8s, N, T, arch::OpMultiplyAdd, arch::Sm89, EightWarps<Fp8, 128, 4>> {
};

const Offer kOffer{
    warp_gemm<MmaHalf<Fp16, N, T>>(Arithmetic::fp16, Family::sm_80),
    warp_gemm<MmaHalf<Fp16, N, N>>(Arithmetic::fp16, Family::sm_80),
    warp_gemm<MmaHalf<Fp16, T, N>>(Arithmetic::fp16, Family::sm_80),
    warp_gemm<MmaHalf<Fp16, T, T>>(Arithmetic::fp16, Family::sm_80),
    warp_gemm<MmaHalf<Bf16, N, T>>(Arithmetic::bf16, Family::sm_80),
    warp_gemm<MmaHalf<Bf16, N, N>>(Arithmetic::bf16, Family::sm_80),
    warp_gemm<MmaHalf<Bf16, T, N>>(Arithmetic::bf16, Family::sm_80),
    warp_gemm<MmaHalf<Bf16, T, T>>(Arithmetic::bf16, Family::sm_80),
    warp_gemm<MmaFp16Sums>(Arithmetic::fp16_with_fp16_sums, Family::sm_80),
    warp_gemm<MmaTf32>(Arithmetic::tf32, Family::sm_80),
    warp_gemm<MmaFp32ViaFp16>(Arithmetic::fp32_via_fp16, Family::sm_80),
    warp_gemm<MmaFp64>(Arithmetic::fp64, Family::sm_80),
    warp_gemm<MmaInt8>(Arithmetic::int8, Family::sm_80),
    warp_gemm<MmaInt4>(Arithmetic::int4, Family::sm_80),
    warp_gemm<MmaFp8Fast>(Arithmetic::fp8_fast, Family::sm_89),
    warp_gemm<MmaFp8Promoted>(Arithmetic::fp8_promoted, Family::sm_89),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
