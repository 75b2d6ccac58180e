#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/host/tensor_map.hpp"
#include "kernels/attention/dispatch.cuh"
#include "kernels/attention/portable/decode.cuh"

namespace warpgauge::attention {
namespace {

using namespace portable;

/// One block adds up the parts of a sequence.
constexpr int64_t kMostSharesOfSequence = 64;

int64_t blocks_in_group(const Decode& decode) { return ceil_div(decode.group(), kDecodeRows); }
int64_t side_by_side(const Decode& decode) { return decode.kv_heads * blocks_in_group(decode); }
int64_t most_shares(const Decode& decode, int64_t blocks) {
  return std::max<int64_t>(1, blocks / side_by_side(decode));
}

struct Plan {
  int64_t shares;
  int stages;
};

/// About 128 KB on their way to each SM keep DRAM busy. More only let some SMs run ahead of others.
/// Two blocks on an SM get a few percent more from a long stream, and one ends a short one sooner.
Plan plan_decode(const Decode& decode, int64_t window, int stage_keys, int stage_bytes) {
  constexpr int kSmBytes = 128 << 10;
  constexpr double kLongBytes = 160e6;
  const GpuLimits& gpu = current_gpu();
  const int64_t stages_each = std::max<int64_t>(1, ceil_div(window, stage_keys));
  const bool is_long =
      static_cast<double>(decode.batch * stages_each * side_by_side(decode)) * stage_bytes >
      kLongBytes;
  const bool one_fills_the_card =
      10 * most_shares(decode, gpu.sms) * side_by_side(decode) >= int64_t{9} * gpu.sms;
  const bool two_fit = decode.head_dim < 256 && gpu.shared_bytes > kSmBytes + 2 * kOtherSharedBytes;
  const int each_sm = two_fit && (is_long || !one_fills_the_card) ? 2 : 1;
  const int64_t shares = most_shares(decode, std::min(each_sm * gpu.sms, kMostDecodeBlocks));
  const int stages = std::min(std::max(kSmBytes / each_sm / stage_bytes, each_sm == 1 ? 3 : 2),
                              (gpu.shared_bytes - kOtherSharedBytes) / stage_bytes);
  return {std::min(shares, decode.batch * std::min(stages_each, kMostSharesOfSequence)), stages};
}

CUtensorMap map_of(const Tensor& cache, int64_t line_bytes) {
  const int64_t row_bytes = cache.width() * size_of(cache.dtype);
  const int64_t token_bytes = cache.extents[2] * row_bytes;
  const std::array<MapAxis, 4> axes{{{line_bytes, 0, line_bytes},
                                     {cache.extents[1], token_bytes, kBoxKeys},
                                     {token_bytes / line_bytes, line_bytes, row_bytes / line_bytes},
                                     {cache.extents[0], outer_bytes(cache), 1}}};
  return tiled_map(cache.data, CU_TENSOR_MAP_DATA_TYPE_UINT8, axes,
                   {line_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B});
}

Splits splits_in(void* workspace, const Decode& decode, int64_t shares) {
  const int64_t rows = 2 * shares * decode.heads;
  Splits splits{.outputs = static_cast<float4*>(workspace),
                .heads = static_cast<int>(decode.heads)};
  splits.statistics = reinterpret_cast<float2*>(splits.outputs + rows * decode.head_dim / 4);
  splits.handoffs = reinterpret_cast<Handoff*>(splits.statistics + rows);
  return splits;
}

template <class T, class Stored, int kDim>
void launch_form(const Decode& decode, const Call& call) {
  using Block = DecodeBlock<T, Stored, kDim>;
  const int64_t capacity = decode.table_width * decode.page_size;
  const int64_t window = decode.window > 0 ? std::min(decode.window, capacity) : capacity;
  const auto [shares, stages] =
      plan_decode(decode, window, Block::kKeys, Block::KeyRing::kStageBytes);
  const auto cache = [&](int input) {
    return Cache{call.inputs[input].as<const std::byte>(), outer_bytes(call.inputs[input])};
  };
  const bool uses_tma = current_gpu().has_hopper_features && call.context.clusters &&
                        decode.page_size % kBoxKeys == 0 && decode.pages > 0;
  const auto map = [&](int input) {
    return uses_tma ? map_of(call.inputs[input], Block::Rows::kLineBytes) : CUtensorMap{};
  };
  const DecodeArguments arguments{
      .k_map = map(1),
      .v_map = map(2),
      .sharing = {call.inputs[4].as<const int32_t>(), call.context.bad_index,
                  static_cast<int>(decode.batch), static_cast<int>(capacity),
                  static_cast<int>(window), static_cast<int>(shares)},
      .q = call.inputs[0].as<const std::byte>(),
      .q_bytes = outer_bytes(call.inputs[0]),
      .k = cache(1),
      .v = cache(2),
      .page_table = call.inputs[3].as<const int32_t>(),
      .o = call.outputs[0].data,
      .splits = splits_in(call.context.workspace, decode, shares),
      .page_size = Divisor(decode.page_size),
      .pages = decode.pages,
      .table_width = static_cast<int>(decode.table_width),
      .kv_heads = static_cast<int>(decode.kv_heads),
      .group = static_cast<int>(decode.group()),
      .blocks_in_group = static_cast<int>(blocks_in_group(decode)),
      .logits = Logits::of(decode.scale * decode.k_scale, decode.softcap),
      .v_scale = static_cast<float>(decode.v_scale),
      .stages = static_cast<unsigned>(stages),
      .uses_tma = uses_tma};
  launch(decode_kernel<T, Stored, kDim>,
         {shares * side_by_side(decode), kThreads, 1, stages * Block::KeyRing::kStageBytes},
         call.context, arguments);
}

}  // namespace

int64_t decode_workspace_bytes(const Decode& decode) {
  const int64_t shares = most_shares(decode, kMostDecodeBlocks);
  return shares == 1
             ? 0
             : shares * (2 * decode.heads * (decode.head_dim + 2) * 4 + side_by_side(decode) * 8);
}

void launch_decode(const Decode& decode, const Call& call) {
  with_type_and_width(decode, [&]<class T, int kDim>() {
    (decode.cache_dtype == DType::fp8 ? launch_form<T, __nv_fp8_e4m3, kDim>
                                      : launch_form<T, T, kDim>)(decode, call);
  });
}

}  // namespace warpgauge::attention
