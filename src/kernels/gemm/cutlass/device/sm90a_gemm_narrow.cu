// Hopper's GEMM for linear layers whose C has too few wide tiles to give one to each SM.

#include "kernels/gemm/cutlass/device/tma_gemm.cuh"

namespace warpgauge::gemm::offers {
namespace {

template <class Half, int Columns>
struct WgmmaNarrow : TmaGemmParts<Half, float, Half, N, T, Columns>::Kernel {};

const Offer kOffer{
    tma_gemm<WgmmaNarrow<Fp16, 128>>(Arithmetic::fp16),
    tma_gemm<WgmmaNarrow<Fp16, 64>>(Arithmetic::fp16),
    tma_gemm<WgmmaNarrow<Bf16, 128>>(Arithmetic::bf16),
    tma_gemm<WgmmaNarrow<Bf16, 64>>(Arithmetic::bf16),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
