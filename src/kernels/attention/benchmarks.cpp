// attention/prefill and attention/decode.

#include <cmath>

#include "core/peer_libraries.hpp"
#include "kernels/attention/problems.hpp"
#include "kernels/attention/sizes.hpp"

namespace warpgauge::attention {
namespace {

Display display(const char* rate, std::string subtitle, Params neutral) {
  neutral.update({{"window", int64_t{0}},
                  {"softcap", 0.0},
                  {"shortest", 1.0},
                  {"scale", 1 / std::sqrt(128.0)}});
  return {.table = {.columns = {rate, metric::kOfCeiling, metric::kClock},
                    .baseline = kBestPeer,
                    .subtitle = std::move(subtitle),
                    .neutral = std::move(neutral)}};
}

const Registration kPrefill({
    .name = "attention/prefill",
    .summary = "attention over whole sequences; the shape is batch x queries x heads x head_dim",
    .bytes_formula = "2 head_dim (queries heads + visible keys kv_heads) s, and the offsets",
    .flops_formula = "4 heads head_dim for each query and key that it sees",
    .dtypes = {DType::bf16, DType::fp16},
    .parameters = prefill_parameters(),
    .sizes = prefill_sizes(),
    .problem = [](const Params& params) { return prefill_problem(prefill_of(params)); },
    .native = {{"cuda", [](const Params& params) { return prefill_kernel(prefill_of(params)); }}},
    .in_overview = true,
    .overview_values = {{"shape", Shape{4, 4096, 32, 128}}, {"causal", true}},
    .resolve = resolve_prefill,
    .display = display(metric::kFlops, "shapes are batch x queries x heads x head_dim",
                       {{"causal", true}}),
});

const Registration kDecode({
    .name = "attention/decode",
    .summary = "attention over a paged KV cache; the shape is batch x context x heads x head_dim",
    .bytes_formula = "2 head_dim (batch heads s + visible keys kv_heads s_cache), and the indices",
    .flops_formula = "4 heads head_dim for each visible key",
    .dtypes = {DType::bf16, DType::fp16},
    .parameters = decode_parameters(),
    .sizes = decode_sizes(),
    .problem = [](const Params& params) { return decode_problem(decode_of(params)); },
    .native = {{"cuda", [](const Params& params) { return decode_kernel(decode_of(params)); }}},
    .in_overview = true,
    .overview_values = {{"shape", Shape{16, 8192, 32, 128}}},
    .resolve = resolve_decode,
    .display = display(metric::kBandwidth, "shapes are batch x context x heads x head_dim",
                       {{"cache", std::string("same")}, {"k_scale", 1.0}, {"v_scale", 1.0}}),
});

}  // namespace
}  // namespace warpgauge::attention
