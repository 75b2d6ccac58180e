#pragma once

// GEMM by CUTLASS's 2.x templates: a block for each tile of C, whose warps multiply on their own.

#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/gemm/device/gemm_universal_base.h>
#include <cutlass/gemm/kernel/default_gemm_universal.h>

#include "kernels/gemm/cutlass/device/common.cuh"

namespace warpgauge::gemm::offers {

template <int Rows, int Columns, int Depth>
using Size = cutlass::gemm::GemmShape<Rows, Columns, Depth>;

template <class Factor, class Sum, class Result>
struct Types {
  using In = Factor;
  using Accumulator = Sum;
  using Out = Result;
};

/// The tiles of a block, a warp and an instruction, and the stages in shared memory.
template <class BlockTile, class WarpTile, class InstructionTile, int Stages>
struct Tiling {
  using Block = BlockTile;
  using Warp = WarpTile;
  using Instruction = InstructionTile;
  static constexpr int kStages = Stages;
};

template <class Of, class A, class B, class Tiles, class Cores, class Arch, class Multiply,
          int InVector, int OutVector>
using WarpGemm = typename cutlass::gemm::kernel::DefaultGemmUniversal<
    typename Of::In, A, cutlass::ComplexTransform::kNone, InVector, typename Of::In, B,
    cutlass::ComplexTransform::kNone, InVector, typename Of::Out, N, typename Of::Accumulator,
    Cores, Arch, typename Tiles::Block, typename Tiles::Warp, typename Tiles::Instruction,
    cutlass::epilogue::thread::LinearCombination<
        typename Of::Out, OutVector, typename Of::Accumulator, Scalar<typename Of::Accumulator>>,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<8>, Tiles::kStages,
    Multiply>::GemmKernel;

/// fp64 is moved an element at a time, on the tensor cores too.
template <class Arch, class Instruction>
using DoubleGemm =
    WarpGemm<Types<double, double, double>, N, T,
             Tiling<Size<128, 128, 16>, Size<32, 64, 16>, Instruction, 3>,
             cutlass::arch::OpClassTensorOp, Arch, cutlass::arch::OpMultiplyAdd, 1, 1>;

template <class Kernel>
const char* launch_warp_gemm(const GemmCall& call) {
  using Factor = typename Kernel::ElementA;
  using Scale = typename Kernel::EpilogueOutputOp::ElementCompute;
  // The kernel steps through a batch by plain pointer arithmetic, in which an int4 is a whole byte.
  constexpr int kPacked = 8 * sizeof(Factor) / cutlass::sizeof_bits<Factor>::value;
  const int64_t m = call.m;
  const int64_t n = call.n;
  const int64_t k = call.k;
  const int64_t a_width = std::is_same_v<typename Kernel::LayoutA, T> ? m : k;
  const int64_t b_width = std::is_same_v<typename Kernel::LayoutB, T> ? k : n;
  const typename Kernel::Arguments arguments(
      cutlass::gemm::GemmUniversalMode::kBatched, {call.m, call.n, call.k}, call.batch,
      {static_cast<Scale>(call.alpha), static_cast<Scale>(call.beta)}, call.a, call.b, call.c,
      call.c, m * k / kPacked, n * k / kPacked, m * n, m * n, a_width, b_width, n, n);
  return run<cutlass::gemm::device::GemmUniversalBase<Kernel>>(arguments, call.stream);
}

template <class Kernel>
Gemm warp_gemm(Arithmetic arithmetic, Family family) {
  using Block = typename Kernel::ThreadblockShape;
  static_assert(Kernel::kAlignmentA == Kernel::kAlignmentB);
  static_assert(sizeof(typename Kernel::SharedStorage) <= 99 * 1024, "sm_86 has no more");
  return {.arithmetic = arithmetic,
          .family = family,
          .tile = {Block::kM, Block::kN, Block::kK},
          .a_is_transposed = std::is_same_v<typename Kernel::LayoutA, T>,
          .b_is_transposed = std::is_same_v<typename Kernel::LayoutB, T>,
          .input_bytes = 16 * Kernel::kAlignmentA / kVector<typename Kernel::ElementA>,
          .output_bytes = 16 * Kernel::kAlignmentC / kVector<typename Kernel::ElementC>,
          .is_persistent = false,
          .launch = launch_warp_gemm<Kernel>};
}

}  // namespace warpgauge::gemm::offers
