// Convolution as an implicit GEMM by mma.sync: M is the output's pixels, N the filters, and K the
// taps times the channels.

#include <cutlass/conv/kernel/default_conv2d_fprop.h>
// The handle does not include what it needs of the kernel.
#include <cutlass/conv/device/implicit_gemm_convolution.h>

#include "kernels/gemm/cutlass/device/common.cuh"

namespace warpgauge::gemm::offers {
namespace {

using cutlass::gemm::GemmShape;
using Nhwc = cutlass::layout::TensorNHWC;

template <class Half, int Filters>
struct MmaConv
    : cutlass::conv::kernel::DefaultConv2dFprop<
          Half, Nhwc, Half, Nhwc, Half, Nhwc, float, cutlass::arch::OpClassTensorOp,
          cutlass::arch::Sm80, GemmShape<128, Filters, 32>, GemmShape<64, Filters / 2, 32>,
          GemmShape<16, 8, 16>,
          cutlass::epilogue::thread::LinearCombination<Half, kVector<Half>, float, float>,
          cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<4>, 4,
          cutlass::arch::OpMultiplyAdd, cutlass::conv::IteratorAlgorithm::kOptimized>::Kernel {};

template <class Kernel>
const char* launch(const ConvCall& call) {
  using Half = typename Kernel::ElementA;
  const ConvWindow& down = call.down;
  const ConvWindow& across = call.across;
  const cutlass::conv::Conv2dProblemSize problem(
      call.images, down.input, across.input, call.channels, call.filters, down.taps, across.taps,
      down.output, across.output, down.padding, across.padding, down.stride, across.stride,
      down.dilation, across.dilation, cutlass::conv::Mode::kCrossCorrelation);
  // CUTLASS asks for pointers that it could write through, even to what it only reads.
  const auto dense = [](const void* data, const cutlass::Tensor4DCoord& extent) {
    return cutlass::TensorRef<Half, Nhwc>(static_cast<Half*>(const_cast<void*>(data)),
                                          Nhwc::packed(extent));
  };
  const auto y = dense(call.y, problem.output_extent());
  const typename Kernel::Arguments arguments(problem, dense(call.x, problem.activation_extent()),
                                             dense(call.w, problem.filter_extent()), y, y,
                                             {1.0F, 0.0F});
  return run<cutlass::conv::device::ImplicitGemmConvolution<Kernel>>(arguments, call.stream);
}

template <class Kernel>
Conv conv(Arithmetic arithmetic) {
  using Block = typename Kernel::ThreadblockShape;
  return {arithmetic, Family::sm_80, {Block::kM, Block::kN, Block::kK}, launch<Kernel>};
}

const Offer kOffer{
    conv<MmaConv<Fp16, 128>>(Arithmetic::fp16),
    conv<MmaConv<Fp16, 64>>(Arithmetic::fp16),
    conv<MmaConv<Bf16, 128>>(Arithmetic::bf16),
    conv<MmaConv<Bf16, 64>>(Arithmetic::bf16),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
