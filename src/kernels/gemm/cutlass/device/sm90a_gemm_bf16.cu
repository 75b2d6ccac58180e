// Hopper's GEMM for bf16, which wgmma takes in any layout.

#include "kernels/gemm/cutlass/device/tma_gemm.cuh"

namespace warpgauge::gemm::offers {
namespace {

template <class A, class B>
struct WgmmaBf16 : TmaGemmParts<Bf16, float, Bf16, A, B>::Kernel {};

const Offer kOffer{
    tma_gemm<WgmmaBf16<N, T>>(Arithmetic::bf16),
    tma_gemm<WgmmaBf16<N, N>>(Arithmetic::bf16),
    tma_gemm<WgmmaBf16<T, N>>(Arithmetic::bf16),
    tma_gemm<WgmmaBf16<T, T>>(Arithmetic::bf16),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
