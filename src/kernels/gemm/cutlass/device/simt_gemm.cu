// GEMM on CUDA cores alone. test_cutlass_code.py reads the machine code of each.

#include "kernels/gemm/cutlass/device/warp_gemm.cuh"

namespace warpgauge::gemm::offers {
namespace {

using cutlass::arch::Sm50;
using cutlass::arch::Sm80;
using Fma = Size<1, 1, 1>;
using Dp4a = Size<1, 1, 4>;

/// Sm80 selects the pipeline of asynchronous copies, which are plain ones on sm_75. It cannot
/// transpose elements of less than 4 bytes, so those go through registers, as Sm50 selects.
template <class Of, class A, class B, class Tiles, class Arch>
using Simt = WarpGemm<Of, A, B, Tiles, cutlass::arch::OpClassSimt, Arch,
                      cutlass::arch::OpMultiplyAdd, Tiles::Instruction::kK, 1>;

struct SimtFp64 : Simt<Types<double, double, double>, N, T,
                       Tiling<Size<128, 128, 8>, Size<32, 64, 8>, Fma, 3>, Sm80> {};

template <class A, class B>
struct SimtFp32 : Simt<Types<float, float, float>, A, B,
                       Tiling<Size<256, 128, 8>, Size<64, 64, 8>, Fma, 4>, Sm80> {};

struct SimtFp16 : Simt<Types<Fp16, float, Fp16>, N, T,
                       Tiling<Size<128, 128, 8>, Size<32, 64, 8>, Fma, 2>, Sm50> {};

struct SimtFp16Sums : Simt<Types<Fp16, Fp16, Fp16>, N, T,
                           Tiling<Size<256, 128, 8>, Size<64, 64, 8>, Fma, 2>, Sm50> {};

struct SimtInt8 : Simt<Types<int8_t, int32_t, int32_t>, N, T,
                       Tiling<Size<128, 128, 32>, Size<32, 64, 32>, Dp4a, 2>, Sm50> {};

template <class Kernel>
Gemm simt(Arithmetic arithmetic) {
  static_assert(sizeof(typename Kernel::SharedStorage) <= 64 * 1024, "sm_75 has no more");
  return warp_gemm<Kernel>(arithmetic, Family::simt);
}

const Offer kOffer{
    simt<SimtFp64>(Arithmetic::fp64),
    simt<SimtFp32<N, T>>(Arithmetic::fp32),
    simt<SimtFp32<N, N>>(Arithmetic::fp32),
    simt<SimtFp32<T, N>>(Arithmetic::fp32),
    simt<SimtFp32<T, T>>(Arithmetic::fp32),
    simt<SimtFp16>(Arithmetic::fp16),
    simt<SimtFp16Sums>(Arithmetic::fp16_with_fp16_sums),
    simt<SimtInt8>(Arithmetic::int8),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
