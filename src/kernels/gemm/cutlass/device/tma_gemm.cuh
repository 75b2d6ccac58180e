#pragma once

// GEMM by CUTLASS's 3.x collectives. A block stays on its SM: one warp loads by TMA, and two warp
// groups share each tile of C, multiply by wgmma and store by TMA.

#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "kernels/gemm/cutlass/device/common.cuh"

namespace warpgauge::gemm::offers {

template <class In, class Sum, class Out, class A, class B, int Columns = 256,
          class Schedule = cutlass::gemm::KernelTmaWarpSpecializedCooperative>
struct TmaGemmParts {
  using Arch = cutlass::arch::Sm90;
  using Cores = cutlass::arch::OpClassTensorOp;
  /// A stage holds 128 bytes of K, which is the width of the widest swizzle.
  using Block = cute::Shape<cute::_128, cute::Int<Columns>, cute::Int<8 * kVector<In>>>;
  using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
  /// C leaves in strips of 64 bytes. Wider ones would cost A and B their fourth stage.
  using Strip = cute::Shape<cute::_128, cute::Int<4 * kVector<Out>>>;

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Arch, Cores, Block, Cluster, Strip, Sum, Scalar<Sum>, Out, N, kVector<Out>, Out, N,
      kVector<Out>, cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
  using Stages = cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(
      sizeof(typename Epilogue::SharedStorage))>;
  using Mainloop =
      typename cutlass::gemm::collective::CollectiveBuilder<Arch, Cores, In, A, kVector<In>, In, B,
                                                            kVector<In>, Sum, Block, Cluster,
                                                            Stages, Schedule>::CollectiveOp;
  static_assert(Mainloop::DispatchPolicy::Stages >= 4);

  using Kernel =
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
};

/// The steps along a matrix's rows, its columns and the batch. The type fixes one of them at 1.
template <class Stride>
Stride dense_stride(int64_t rows, int64_t columns) {
  if constexpr (cutlass::gemm::detail::is_major<0, Stride>()) {
    return {cute::_1{}, rows, rows * columns};
  } else {
    return {columns, cute::_1{}, rows * columns};
  }
}

template <class Kernel>
const char* launch_tma_gemm(const GemmCall& call) {
  typename Kernel::Arguments arguments{};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  arguments.problem_shape = {call.m, call.n, call.k, call.batch};
  auto& factors = arguments.mainloop;
  factors.ptr_A = static_cast<const typename Kernel::ElementA*>(call.a);
  factors.dA = dense_stride<typename Kernel::StrideA>(call.m, call.k);
  factors.ptr_B = static_cast<const typename Kernel::ElementB*>(call.b);
  factors.dB = dense_stride<typename Kernel::StrideB>(call.n, call.k);
  auto& result = arguments.epilogue;
  result.thread.alpha = static_cast<decltype(result.thread.alpha)>(call.alpha);
  result.thread.beta = static_cast<decltype(result.thread.beta)>(call.beta);
  result.ptr_C = result.ptr_D = static_cast<typename Kernel::ElementD*>(call.c);
  result.dC = result.dD = dense_stride<typename Kernel::StrideD>(call.m, call.n);
  arguments.hw_info.sm_count = call.sms;
  arguments.scheduler.max_swizzle_size = call.swizzle;
  return run<cutlass::gemm::device::GemmUniversalAdapter<Kernel>>(arguments, call.stream);
}

template <class Kernel>
Gemm tma_gemm(Arithmetic arithmetic) {
  const typename Kernel::TileShape block;
  static_assert(Kernel::SharedStorageSize <= 227 * 1024, "sm_90 has no more");
  return {.arithmetic = arithmetic,
          .family = Family::sm_90a,
          .tile = {cute::size<0>(block), cute::size<1>(block), cute::size<2>(block),
                   cute::size<0>(typename Kernel::ClusterShape{})},
          // CUTLASS sees A as M x K and B as N x K.
          .a_is_transposed = cutlass::gemm::detail::is_major<0, typename Kernel::StrideA>(),
          .b_is_transposed = cutlass::gemm::detail::is_major<1, typename Kernel::StrideB>(),
          .input_bytes = 16,
          .output_bytes = 16,
          .is_persistent = true,
          .launch = launch_tma_gemm<Kernel>};
}

}  // namespace warpgauge::gemm::offers
