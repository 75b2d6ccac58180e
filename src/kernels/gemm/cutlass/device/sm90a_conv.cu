// Convolution as an implicit GEMM on Hopper: TMA gathers the windows in its im2col mode, and one
// warp group multiplies them by wgmma.

#include <cutlass/kernel_hardware_info.h>

#include <cute/tensor.hpp>
// These use the two above without including them.
#include <cutlass/conv/collective/collective_builder.hpp>
#include <cutlass/conv/convnd_problem_shape.hpp>
#include <cutlass/conv/device/conv_universal_adapter.hpp>
#include <cutlass/conv/kernel/conv_universal.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>

#include "kernels/gemm/cutlass/device/common.cuh"

namespace warpgauge::gemm::offers {
namespace {

constexpr auto kForward = cutlass::conv::Operator::kFprop;
using Problem = cutlass::conv::ConvProblemShape<kForward, 2>;

template <class Half, int Pixels, int Filters, int Stages>
struct ConvParts {
  using Arch = cutlass::arch::Sm90;
  using Cores = cutlass::arch::OpClassTensorOp;
  using Nhwc = cutlass::layout::TensorNHWC;
  /// K is (channels, taps across, taps down), and a stage holds 64 channels of one tap.
  using Block = cute::Shape<cute::Int<Pixels>, cute::Int<Filters>, cute::Shape<cute::_64>>;
  using Cluster = cute::Shape<cute::_1, cute::_1, cute::_1>;  ///< Pairs are no faster.

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Arch, Cores, Block, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float,
      Half, Nhwc, kVector<Half>, Half, Nhwc, kVector<Half>,
      cutlass::epilogue::TmaWarpSpecialized>::CollectiveOp;
  using Mainloop = typename cutlass::conv::collective::CollectiveBuilder<
      Arch, Cores, kForward, Half, Nhwc, kVector<Half>, Half, Nhwc, kVector<Half>, float, Block,
      Cluster, cutlass::conv::collective::StageCount<Stages>,
      cutlass::conv::KernelImplicitTmaWarpSpecializedSm90>::CollectiveOp;
  using Kernel = cutlass::conv::kernel::ConvUniversal<Problem, Mainloop, Epilogue>;
};

/// A block has one tile, and nothing hides its start and its end. So the tiles are as tall as one
/// warp group's registers allow.
template <class Half>
struct WgmmaConvWide : ConvParts<Half, 192, 128, 5>::Kernel {};

/// Two of its blocks fit an SM, so that one multiplies while the other starts or stores.
template <class Half>
struct WgmmaConvNarrow : ConvParts<Half, 192, 64, 3>::Kernel {
  // NOLINTNEXTLINE(readability-identifier-naming): CUTLASS's name.
  static constexpr uint32_t MinBlocksPerMultiprocessor = 2;
};

/// For few pixels.
template <class Half>
struct WgmmaConvSmall : ConvParts<Half, 128, 64, 4>::Kernel {};

template <class Kernel>
const char* launch(const ConvCall& call) {
  using Half = typename Kernel::ElementA;
  using Extent = Problem::TensorExtent;
  using Pair = Problem::SpatialExtent;
  const ConvWindow& down = call.down;
  const ConvWindow& across = call.across;
  const Pair padding{down.padding, across.padding};
  typename Kernel::Arguments arguments{};
  arguments.problem_shape =
      Problem(cutlass::conv::Mode::kCrossCorrelation,
              Extent{call.images, down.input, across.input, call.channels},
              Extent{call.filters, down.taps, across.taps, call.channels}, padding, padding,
              Pair{down.stride, across.stride}, Pair{down.dilation, across.dilation}, 1);
  arguments.mainloop = {static_cast<const Half*>(call.x), static_cast<const Half*>(call.w)};
  auto& result = arguments.epilogue;
  result.thread.alpha = 1;
  result.thread.beta = 0;
  result.ptr_C = result.ptr_D = static_cast<Half*>(call.y);
  // M is (across, down, images).
  const int64_t pixel = call.filters;
  cute::get<0>(result.dD) = {pixel, pixel * across.output, pixel * across.output * down.output};
  result.dC = result.dD;
  return run<cutlass::conv::device::ConvUniversalAdapter<Kernel>>(arguments, call.stream);
}

template <class Kernel>
Conv conv(Arithmetic arithmetic) {
  const typename Kernel::TileShape block;
  static_assert(Kernel::SharedStorageSize <= 227 * 1024, "sm_90 has no more");
  return {arithmetic,
          Family::sm_90a,
          {cute::size<0>(block), cute::size<1>(block), cute::size<2>(block),
           cute::size<0>(typename Kernel::ClusterShape{})},
          launch<Kernel>};
}

const Offer kOffer{
    conv<WgmmaConvWide<Fp16>>(Arithmetic::fp16),   conv<WgmmaConvNarrow<Fp16>>(Arithmetic::fp16),
    conv<WgmmaConvSmall<Fp16>>(Arithmetic::fp16),  conv<WgmmaConvWide<Bf16>>(Arithmetic::bf16),
    conv<WgmmaConvNarrow<Bf16>>(Arithmetic::bf16), conv<WgmmaConvSmall<Bf16>>(Arithmetic::bf16),
};

}  // namespace
}  // namespace warpgauge::gemm::offers
