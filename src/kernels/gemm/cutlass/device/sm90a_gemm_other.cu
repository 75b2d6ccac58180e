// Hopper's GEMM for the types other than fp16 and bf16. wgmma takes these only with K contiguous.

#include "kernels/gemm/cutlass/device/tma_gemm.cuh"
#include "kernels/gemm/cutlass/device/warp_gemm.cuh"

namespace warpgauge::gemm::offers {
namespace {

struct WgmmaTf32 : TmaGemmParts<float, float, float, N, T>::Kernel {};
struct WgmmaInt8 : TmaGemmParts<int8_t, int32_t, int32_t, N, T>::Kernel {};
struct WgmmaFp8Fast
    : TmaGemmParts<Fp8, float, Bf16, N, T, 256,
                   cutlass::gemm::KernelTmaWarpSpecializedCooperativeFP8FastAccum>::Kernel {};
/// It keeps two sets of sums, so its tile is half as large. It promotes after every 128 of K.
struct WgmmaFp8Promoted : TmaGemmParts<Fp8, float, Bf16, N, T, 128>::Kernel {};
/// wgmma has no fp64. Hopper needs this shape of mma.sync, or a larger one, for its full rate.
struct WideMmaFp64 : DoubleGemm<cutlass::arch::Sm90, Size<16, 8, 4>> {};

const Offer kOffer{
    tma_gemm<WgmmaTf32>(Arithmetic::tf32),
    tma_gemm<WgmmaInt8>(Arithmetic::int8),
    tma_gemm<WgmmaFp8Fast>(Arithmetic::fp8_fast),
    tma_gemm<WgmmaFp8Promoted>(Arithmetic::fp8_promoted),
    warp_gemm<WideMmaFp64>(Arithmetic::fp64, Family::sm_90a),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
