#include "kernels/attention/kernels.hpp"

#include "core/numbers.hpp"

namespace warpgauge::attention {
namespace {

void require_support(const Attention& attention) {
  if (attention.dtype != DType::fp16 && attention.dtype != DType::bf16)
    throw unsupported_error("our kernel takes fp16 and bf16");
  if (attention.head_dim != 64 && attention.head_dim != 128 && attention.head_dim != 256)
    throw unsupported_error("our kernel takes heads that are 64, 128 or 256 wide");
}

/// The first three inputs are the queries, the keys and the values.
void require_launchable(const Call& call) {
  constexpr int kFirstWithAsyncCopies = 80;
  if (current_gpu().capability < kFirstWithAsyncCopies)
    throw unsupported_error("our kernel needs sm_80 or newer");
  for (const Tensor& tensor : {call.inputs[0], call.inputs[1], call.inputs[2], call.outputs[0]}) {
    const int64_t stride_bytes =
        tensor.extents[0] > 1 ? tensor.strides[0] * size_of(tensor.dtype) : 0;
    if (reinterpret_cast<uintptr_t>(tensor.data) % 16 != 0 || stride_bytes % 16 != 0)
      throw unsupported_error("our kernel needs each row to start at a multiple of 16 bytes");
  }
}

}  // namespace

Kernel prefill_kernel(const Prefill& prefill) {
  require_support(prefill);
  if (prefill.total_keys > kMostTokens ||
      checked_mul(prefill.total_queries + prefill.batch, prefill.heads) > 2 * kMostTokens)
    throw unsupported_error("our kernel takes up to 2^29 keys, and 2^30 queries times heads");
  const auto launch = [prefill](const Call& call) {
    require_launchable(call);
    if (prefill.total_queries == 0) return;
    const bool is_hopper = current_gpu().has_wgmma && call.context.clusters;
    (is_hopper ? launch_hopper_prefill : launch_portable_prefill)(prefill, call);
  };
  return {launch, sizeof(int)};
}

Kernel decode_kernel(const Decode& decode) {
  require_support(decode);
  const int64_t capacity = checked_mul(decode.table_width, decode.page_size);
  if (capacity > kMostTokens || checked_mul(decode.batch, capacity / 64 + 1) > kMostTokens)
    throw unsupported_error("our kernel takes up to 2^29 keys in a sequence, and 2^35 in all");
  const auto launch = [decode](const Call& call) {
    require_launchable(call);
    if (decode.batch > 0) launch_decode(decode, call);
  };
  return {launch, decode_workspace_bytes(decode)};
}

}  // namespace warpgauge::attention
