#include "kernels/gemm/hopper/packed_experts.hpp"

#include "core/numbers.hpp"
#include "kernels/gemm/hopper/grouped.cuh"
#include "kernels/gemm/hopper/host.hpp"
#include "kernels/gemm/hopper/repack.cuh"

namespace warpgauge::gemm::hopper {
namespace {

using Bf16 = __nv_bfloat16;

/// w13 or w2 of all experts. Repacked, they are the rows of one tall matrix.
struct Stack {
  W4a16 each;
  int64_t experts;
  bool is_gated;
  int64_t offset_bytes;  ///< In what is prepared.

  [[nodiscard]] constexpr int64_t stages_of_each() const {
    return each.n / kTileRows * (each.k / kPackedDepth);
  }
  [[nodiscard]] int stage_bytes() const { return packed_stage_bytes(groups_in_stage(each.group)); }
  [[nodiscard]] int64_t end_bytes() const {
    return offset_bytes + experts * stages_of_each() * stage_bytes();
  }
};

std::array<Stack, 2> stacks_of(const Experts& layer) {
  const auto matrix = [&](int64_t n, int64_t k) {
    return W4a16{.n = n, .k = k, .group = layer.group, .packing = Packing::awq};
  };
  const Stack w13{matrix(2 * layer.ffn, layer.hidden), layer.experts, true, 0};
  return {w13, {matrix(layer.hidden, layer.ffn), layer.experts, false, w13.end_bytes()}};
}

__global__ void repack_experts_kernel(const Stack stack, const uint32_t* qweight,
                                      const Bf16* scales, const uint32_t* qzeros, std::byte* packed,
                                      int groups) {
  const W4a16& size = stack.each;
  const int64_t stages = stack.stages_of_each();
  const int64_t expert = blockIdx.x / stages;
  const int64_t first_scale = expert * (size.k / size.group) * size.n;
  const Checkpoint from{size, qweight + expert * size.k * (size.n / 8), scales + first_scale,
                        qzeros + first_scale / 8};
  repack_stage<Bf16>(
      from, static_cast<unsigned>(blockIdx.x % stages),
      packed + expert * stages * packed_stage_bytes(groups), groups,
      [&](int64_t row) { return stack.is_gated ? gated_column(row, size.n / 2) : row; });
}

template <class F, template <class> class Epilogue>
void launch_stack(const Experts& layer, const Stack& stack, const RowTile* tiles,
                  const Tensor& from, const Tensor& to, const LaunchContext& context) {
  // A box may reach into other experts' rows. They give only columns that are not stored.
  const auto box_rows = static_cast<int>(std::min<int64_t>(F::kColumns, from.rows()));
  const Operands in{.b_map = map_of(from, 1, box_rows),
                    .b = {1, box_rows * kRowBytes, F::kColumns},
                    .steps = static_cast<int>(stack.each.k / kPackedDepth),
                    .packed = static_cast<const std::byte*>(context.prepared) + stack.offset_bytes,
                    .packed_bytes = stack.stage_bytes()};
  const Matrix c{
      .data = to.data, .m = static_cast<int>(to.rows()), .n = static_cast<int>(to.width())};
  const TransposedSchedule schedule{{tiles, static_cast<unsigned>(most_row_tiles(layer)),
                                     static_cast<unsigned>(stack.each.n / kTileRows), kTileRows,
                                     in.steps}};
  const int64_t most_work = int64_t{schedule.most_tiles} * schedule.across;
  const int64_t sms = current_gpu().sms;
  const int64_t each_sm = std::min<int64_t>(ceil_div(most_work, sms), F::kMostOnSm);
  launch_gemm<F, Epilogue<F>, TransposedSchedule>(
      {in, c, schedule}, static_cast<int>(std::min(most_work, each_sm * sms)),
      static_cast<int>(each_sm), context);
}

template <int kColumns>
void launch_both(const Experts& layer, const SortedTokens& sorted, const LaunchContext& context) {
  using F = Form<Bf16, kColumns, Math::unpacked>;
  const auto [w13, w2] = stacks_of(layer);
  const auto& [tiles, wide, narrow] = sorted;
  launch_stack<F, TransposedSwiGluOutput>(layer, w13, tiles, wide, narrow, context);
  launch_stack<F, TransposedPlainOutput>(layer, w2, tiles, narrow, wide, context);
}

}  // namespace

Preparation experts_repacking(const Experts& layer) {
  if (layer.group % kSmallestGroup != 0)
    throw unsupported_error("our kernel needs the group to be a multiple of 32");
  const std::array<Stack, 2> stacks = stacks_of(layer);
  if (std::max(most_row_tiles(layer) * (std::max(2 * layer.ffn, layer.hidden) / kTileRows),
               layer.experts * stacks[0].stages_of_each()) >= int64_t{1} << 31)
    throw unsupported_error("our kernel takes counts of tiles below 2^31");
  const auto repack = [=](const Call& call) {
    constexpr int kFirstWeights = 3;
    for (int i = 0; i < 2; ++i) {
      const Stack& stack = stacks.at(i);
      const Tensor* own = &call.inputs[kFirstWeights + i];
      launch_in_order(repack_experts_kernel,
                      {stack.experts * stack.stages_of_each(), kWarps * kWarpSize},
                      call.context.stream, stack, own[0].as<const uint32_t>(),
                      own[2].as<const Bf16>(), own[4].as<const uint32_t>(),
                      static_cast<std::byte*>(call.context.prepared) + stack.offset_bytes,
                      groups_in_stage(layer.group));
    }
  };
  return {stacks[1].end_bytes(), repack};
}

void launch_packed_experts(const Experts& layer, const SortedTokens& sorted,
                           const LaunchContext& context) {
  with_rows_in_tile(layer,
                    [&](auto rows) { launch_both<decltype(rows)::value>(layer, sorted, context); });
}

}  // namespace warpgauge::gemm::hopper
