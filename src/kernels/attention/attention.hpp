#pragma once

// One case of attention, softmax(scale Q K^T) V, as the kernels see it. A row with no key gives 0.

#include <cstdint>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::attention {

struct Attention {
  DType dtype = DType::bf16;  ///< Of the queries and the output.
  int64_t batch = 1;
  int64_t heads = 1;
  int64_t kv_heads = 1;  ///< Query head h uses KV head h / group().
  int64_t head_dim = 128;
  double scale = 1;  ///< Positive.
  /// If not 0, a query sees only the keys that are fewer than this many positions from its own.
  int64_t window = 0;
  double softcap = 0;  ///< If not 0, a scaled logit x becomes softcap tanh(x / softcap).

  [[nodiscard]] constexpr int64_t group() const { return heads / kv_heads; }
};

/// Sequences lie back to back, and the last query of each has the position of its last key.
///
///   inputs   q [total_queries, heads, head_dim]; k and v [total_keys, kv_heads, head_dim];
///            cu_seqlens_q and cu_seqlens_k, int32 [batch + 1], where each sequence starts
///   output   o, like q
///
/// The first dimension of q, k and v may have any stride that is a multiple of 16 bytes.
struct Prefill : Attention {
  int64_t total_queries = 0;
  int64_t total_keys = 0;
  bool is_causal = true;
};

/// One query for each sequence, at the position of its last key.
///
///   inputs   q [batch, heads, head_dim]; k_cache and v_cache [pages, page_size, kv_heads,
///   head_dim];
///            page_table, int32 [batch, table_width]; lengths, int32 [batch]
///   output   o, like q
///
/// The first dimension of q and of the caches may have any stride that is a multiple of 16 bytes.
struct Decode : Attention {
  DType cache_dtype = DType::bf16;  ///< `dtype`, or fp8.
  int64_t pages = 1;
  int64_t page_size = 1;
  int64_t table_width = 1;
  double k_scale = 1;  ///< What a stored key is multiplied by.
  double v_scale = 1;
};

/// These need no GPU, and throw an unsupported error with the rule that a case breaks. Offsets,
/// lengths and pages that are out of range are reported as LaunchContext::bad_index says.
Kernel prefill_kernel(const Prefill& prefill);
Kernel decode_kernel(const Decode& decode);

}  // namespace warpgauge::attention
