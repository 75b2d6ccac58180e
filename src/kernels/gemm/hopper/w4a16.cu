// 4-bit weights times 16-bit activations. The weights are repacked so that a stage is one run of
// memory, in which each thread finds its registers of wgmma's A as whole words.

#include <numeric>

#include "core/numbers.hpp"
#include "kernels/gemm/hopper/dense.cuh"
#include "kernels/gemm/layers.hpp"

// Offsets within a tile fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::gemm {
namespace {

using namespace hopper;

constexpr int kSmallestGroup = 32;

struct Checkpoint {
  W4a16 size;
  const uint32_t* qweight;
  const void* scales;
  const uint32_t* qzeros;

  /// From a matrix with eight columns in a word.
  [[nodiscard]] __device__ uint32_t in_row(const uint32_t* words, int64_t row,
                                           int64_t column) const {
    const auto place = static_cast<int>(
        size.packing == Packing::awq ? column % 8 / 2 + column % 2 * 4 : column % 8);
    return words[(row * size.n + column) / 8] >> 4 * place & 0xfU;
  }

  [[nodiscard]] __device__ uint32_t value(int64_t l, int64_t column) const {
    if (column >= size.n) return 0;
    if (size.packing == Packing::awq) return in_row(qweight, l, column);
    return qweight[l / 8 * size.n + column] >> l % 8 * 4 & 0xfU;
  }

  template <class T>
  [[nodiscard]] __device__ uint32_t constants(int64_t l, int64_t column) const {
    if (column >= size.n) return 0;
    const uint32_t zero =
        (in_row(qzeros, l / size.group, column) + (size.packing == Packing::gptq ? 1 : 0)) % 16;
    const auto scale =
        static_cast<float>(static_cast<const T*>(scales)[l / size.group * size.n + column]);
    return Nibbles<T>::constants(scale, zero, column % kWarpRows >= 8);
  }
};

/// A block makes a stage. Its threads stand for those that will multiply it.
template <class T>
__global__ void repack_kernel(const Checkpoint from, std::byte* packed, int groups) {
  const int64_t steps = from.size.k / kPackedDepth;
  const int warp = static_cast<int>(threadIdx.x / kWarpSize);
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  const int64_t column = blockIdx.x / steps * kTileRows + warp * kWarpRows + lane / 4;
  const int64_t first = blockIdx.x % steps * kPackedDepth;
  auto* stage = reinterpret_cast<uint32_t*>(
      packed + int64_t{blockIdx.x} * (kPackedBytes + groups * kPackedGroupBytes));
  for (int step = 0; step < kPackedDepth / 16; ++step) {
    uint32_t word = 0;
    for (int i = 0; i < 8; ++i)
      word |=
          from.value(first + 16 * step + lane % 4 * 2 + i % 4 / 2 * 8 + i / 4, column + i % 2 * 8)
          << 4 * i;
    stage[((2 * warp + step / 4) * kWarpSize + lane) * 4 + step % 4] = word;
  }
  for (int group = 0; group < groups && lane % 4 < 2; ++group) {
    stage[(kPackedBytes + group * kPackedGroupBytes) / 4 + warp * kWarpRows + lane / 4 * 2 +
          lane % 4] =
        from.constants<T>(first + group * kPackedDepth / groups, column + lane % 4 * 8);
  }
}

}  // namespace

Kernel w4a16_kernel(const W4a16& product) {
  if (product.k % kPackedDepth != 0 || product.group % kSmallestGroup != 0)
    throw unsupported_error("our kernel needs K to be a multiple of 128, and the group one of 32");
  const Task task{Math::unpacked, product.m, product.n, product.k / kPackedDepth};
  const int groups = kPackedDepth / static_cast<int>(std::gcd(product.group, kPackedDepth));
  const int stage_bytes = kPackedBytes + groups * kPackedGroupBytes;
  const int64_t stages = ceil_div(product.n, kTileRows) * task.steps;
  const auto repack = [=](const Call& call) {
    const Checkpoint from{product, call.inputs[1].as<const uint32_t>(), call.inputs[2].data,
                          call.inputs[3].as<const uint32_t>()};
    launch_in_order(
        product.dtype == DType::fp16 ? repack_kernel<__half> : repack_kernel<__nv_bfloat16>,
        {stages, kWarps * kWarpSize}, call.context.stream, from,
        static_cast<std::byte*>(call.context.prepared), groups);
  };
  const auto multiply = [=](const Plan& plan, const Call& call) {
    const DenseCall dense{plan,
                          task,
                          call,
                          call.inputs[0],
                          call.inputs[0],
                          {.packed = static_cast<const std::byte*>(call.context.prepared),
                           .packed_bytes = stage_bytes}};
    if (product.dtype == DType::fp16)
      return launch_of_width<__half, Math::unpacked, Orientation::along_k, 16, 32, 64, 128>(dense);
    launch_of_width<__nv_bfloat16, Math::unpacked, Orientation::along_k, 16, 32, 64, 128>(dense);
  };
  Kernel kernel = planned_kernel(task, multiply);
  kernel.preparation = {checked_mul(stages, stage_bytes), repack};
  return kernel;
}

}  // namespace warpgauge::gemm
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
