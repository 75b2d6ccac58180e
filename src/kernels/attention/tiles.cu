#include <bit>

#include "core/numbers.hpp"
#include "gpu/device/box_writer.cuh"
#include "gpu/device/launch.cuh"
#include "kernels/attention/kernels.hpp"
#include "kernels/attention/tiles.cuh"

namespace warpgauge::attention {
namespace {

__global__ void clear_kernel(int* count) {
  wait_for_earlier_kernels();
  *count = 0;
}

/// An SM reaches half of L2 directly, and the queries and the output pass through it too.
int64_t kv_heads_in_l2(const Prefill& prefill) {
  const int64_t head_bytes = 2 * ceil_div(prefill.total_keys + 1, prefill.batch) *
                             prefill.head_dim * size_of(prefill.dtype);
  return std::clamp<int64_t>(current_gpu().l2_bytes / 3 / head_bytes, 1, prefill.kv_heads);
}

}  // namespace

TiledLaunch start_tiles(const Prefill& prefill, const Call& call, int tile_rows, int most_blocks) {
  const int head_bits = std::countr_zero(static_cast<unsigned>(prefill.group() | kWarpRows));
  const int tile_queries = tile_rows >> head_bits;
  const int64_t head_tiles = prefill.heads >> head_bits;
  const int64_t most_tiles =
      (prefill.total_queries + prefill.batch * (tile_queries - 1)) / tile_queries * head_tiles;
  const auto reach = static_cast<int>(prefill.window > 0 ? std::min(prefill.window - 1, kMostTokens)
                                                         : kMostTokens);
  const Tiling tiling{
      .query_starts = call.inputs[3].as<const int32_t>(),
      .key_starts = call.inputs[4].as<const int32_t>(),
      .bad_index = call.context.bad_index,
      .taken = most_tiles > most_blocks ? static_cast<int*>(call.context.workspace) : nullptr,
      .batch = static_cast<int>(prefill.batch),
      .total_queries = static_cast<int>(prefill.total_queries),
      .total_keys = static_cast<int>(prefill.total_keys),
      .group = static_cast<int>(prefill.group()),
      .head_bits = head_bits,
      .tile_queries = tile_queries,
      .head_tiles = static_cast<int>(head_tiles),
      .section = static_cast<int>(kv_heads_in_l2(prefill) * prefill.group() >> head_bits),
      .behind = reach,
      .ahead = prefill.is_causal ? 0 : reach};
  if (tiling.taken != nullptr) launch(clear_kernel, {1, 1}, call.context, tiling.taken);
  return {tiling, static_cast<int>(std::min<int64_t>(most_tiles, most_blocks))};
}

}  // namespace warpgauge::attention
