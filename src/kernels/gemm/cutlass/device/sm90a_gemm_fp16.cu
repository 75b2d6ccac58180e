// Hopper's GEMM for fp16, which wgmma takes in any layout.

#include "kernels/gemm/cutlass/device/tma_gemm.cuh"

namespace warpgauge::gemm::offers {
namespace {

template <class A, class B>
struct WgmmaFp16 : TmaGemmParts<Fp16, float, Fp16, A, B>::Kernel {};
struct WgmmaFp16Sums : TmaGemmParts<Fp16, Fp16, Fp16, N, T>::Kernel {};

const Offer kOffer{
    tma_gemm<WgmmaFp16<N, T>>(Arithmetic::fp16),
    tma_gemm<WgmmaFp16<N, N>>(Arithmetic::fp16),
    tma_gemm<WgmmaFp16<T, N>>(Arithmetic::fp16),
    tma_gemm<WgmmaFp16<T, T>>(Arithmetic::fp16),
    tma_gemm<WgmmaFp16Sums>(Arithmetic::fp16_with_fp16_sums),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
