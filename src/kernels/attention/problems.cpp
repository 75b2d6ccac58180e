// The tensors, the tolerance and the cost of a case.

#include "kernels/attention/problems.hpp"

#include <algorithm>
#include <cmath>

#include "core/ceiling_rows.hpp"
#include "core/numbers.hpp"
#include "kernels/attention/inputs.hpp"
#include "kernels/attention/reference.hpp"
#include "kernels/gemm/product_problem.hpp"

namespace warpgauge::attention {
namespace {

/// What a batch touches.
struct Work {
  int64_t queries = 0;
  int64_t keys = 0;  ///< That some query sees.
  double pairs = 0;  ///< Of a query and a key that it sees.

  void add(int64_t own_queries, int64_t own_keys, Reach reach) {
    const auto triangle = [](int64_t side) {
      return side > 0 ? static_cast<double>(side) * static_cast<double>(side + 1) / 2 : 0;
    };
    // The pairs whose key is at most `distance` after its query.
    const auto up_to = [&](int64_t distance) {
      const int64_t d = std::clamp(own_keys - own_queries + distance, -own_queries, own_keys);
      return triangle(d + own_queries) - triangle(d) - triangle(d + own_queries - own_keys) +
             triangle(d - own_keys);
    };
    queries += own_queries;
    if (own_queries > 0) keys += std::min(own_keys, own_queries + reach.behind);
    pairs += up_to(reach.ahead) - up_to(-reach.behind - 1);
  }
};

Cost cost_of(const Attention& attention, const Work& work, DType kv_dtype, int64_t indices) {
  const int64_t query_bytes =
      size_in_bytes(attention.dtype, {work.queries, attention.heads, attention.head_dim});
  const int64_t key_bytes =
      size_in_bytes(kv_dtype, {2, work.keys, attention.kv_heads, attention.head_dim});
  return {.read_bytes = checked_add(checked_add(query_bytes, key_bytes),
                                    size_in_bytes(DType::int32, {indices})),
          .written_bytes = query_bytes,
          .flops = 4 * work.pairs * static_cast<double>(attention.heads * attention.head_dim),
          .unit = std::string(kTensorPrefix) + to_string(attention.dtype)};
}

/// A weight changes by as much, in proportion, as its logit is off. `spread` is the standard
/// deviation of the logits.
double loss_of(const Attention& attention, double spread, int64_t keys) {
  // Tensor cores truncate a sum once for every 16 terms, and scaling it takes a few roundings.
  const double steps = static_cast<double>(attention.head_dim) / 16 + 4;
  const double in_fp32 = 6 * spread * steps * 0x1p-23;
  const double in_tanh = std::min(attention.softcap, 4 * spread) * 0x1p-11;  // Of tanh.approx.
  return 3 * (in_fp32 + in_tanh) + gemm::summing_loss(attention.dtype, keys);
}

/// With q and o. `k_scale` multiplies the keys, and a row sees at most `keys`.
Problem problem_of(const Attention& attention, int64_t queries, double k_scale, int64_t keys) {
  const Shape shape{queries, attention.heads, attention.head_dim};
  const double spread =
      attention.scale * k_scale * std::sqrt(static_cast<double>(attention.head_dim));
  // Logits far below the cap would let a kernel that ignores it pass.
  const double size = std::clamp(attention.softcap / 16 / spread, 1.0, 1024.0);
  const Accuracy accuracy{.roundings = 5,
                          .terms = keys,
                          .loss = loss_of(attention, size * spread, keys),
                          .unfused_roundings = 6};
  return {.inputs = {{"q",
                      attention.dtype,
                      shape,
                      {.scale = static_cast<float>(size)},
                      Layout::strided_outer}},
          .outputs = {{"o", attention.dtype, shape, accuracy}}};
}

}  // namespace

Problem prefill_problem(const PrefillCase& prefill) {
  Problem problem = problem_of(prefill, prefill.total_queries, 1, prefill.keys.longest);
  const Shape keys{prefill.total_keys, prefill.kv_heads, prefill.head_dim};
  for (const char* name : {"k", "v"})
    problem.inputs.push_back({name, prefill.dtype, keys, {}, Layout::strided_outer});
  const auto add_offsets = [&](const char* name, const Lengths& lengths, int64_t total) {
    problem.inputs.push_back({.name = name,
                              .dtype = DType::int32,
                              .shape = {prefill.batch + 1},
                              .generator = draw_offsets(lengths, total)});
  };
  add_offsets("cu_seqlens_q", prefill.queries, prefill.total_queries);
  add_offsets("cu_seqlens_k", prefill.keys, prefill.total_keys);
  problem.reference = reference_for(prefill);

  Work work;
  for (int64_t i = 0, keys_left = prefill.total_keys; i < prefill.batch; ++i) {
    const int64_t own_keys = std::min(prefill.keys.of(i), keys_left);
    work.add(std::min(prefill.queries.of(i), prefill.total_queries - work.queries), own_keys,
             reach_of(prefill, prefill.is_causal));
    keys_left -= own_keys;
  }
  problem.cost = cost_of(prefill, work, prefill.dtype, 2 * (prefill.batch + 1));
  problem.budget_ms = gemm::power_limited_budget_ms(problem.cost.flops);
  return problem;
}

Problem decode_problem(const DecodeCase& decode) {
  Problem problem = problem_of(decode, decode.batch, decode.k_scale, decode.keys.longest);
  const Shape cache{decode.pages, decode.page_size, decode.kv_heads, decode.head_dim};
  for (const char* name : {"k_cache", "v_cache"})
    problem.inputs.push_back({name, decode.cache_dtype, cache, {}, Layout::strided_outer});
  problem.inputs.back().generator = draw_values(decode);
  problem.inputs.push_back({.name = "page_table",
                            .dtype = DType::int32,
                            .shape = {decode.batch, decode.table_width},
                            .generator = draw_page_table(decode)});
  problem.inputs.push_back({.name = "lengths",
                            .dtype = DType::int32,
                            .shape = {decode.batch},
                            .generator = draw_lengths(decode.keys)});
  problem.reference = reference_for(decode);

  Work work;
  const Reach reach = reach_of(decode, true);
  int64_t indices = decode.batch;
  for (int64_t i = 0; i < decode.batch; ++i) {
    const int64_t length = decode.keys.of(i);
    work.add(1, length, reach);
    const int64_t first = std::max<int64_t>(0, length - 1 - reach.behind);
    indices += ceil_div(length, decode.page_size) - first / decode.page_size;
  }
  // Sequences share the pages of a pool that is too small for them.
  work.keys = std::min(work.keys, decode.pages * decode.page_size);
  problem.cost = cost_of(decode, work, decode.cache_dtype, indices);
  return problem;
}

}  // namespace warpgauge::attention
