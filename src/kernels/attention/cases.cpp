#include "kernels/attention/cases.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/format.hpp"
#include "core/numbers.hpp"

namespace warpgauge::attention {
namespace {

constexpr int64_t kMostSequences = int64_t{1} << 20;

Parameter count(std::string name, int64_t initial, std::string help) {
  return {.name = std::move(name),
          .initial = initial,
          .help = std::move(help),
          .range = IntegerRange{std::min<int64_t>(initial, 1), kMostTokens}};
}

std::vector<Parameter> with_common(std::vector<Parameter> own) {
  own.insert(
      own.begin(),
      {count("kv_heads", 0, "heads of keys and values; 0 is heads / 4, or else heads"),
       count("window", 0, "a query sees keys fewer than this many positions away; 0 is no limit"),
       {"softcap", 0.0, "a logit x becomes softcap tanh(x / softcap); 0 is no cap"},
       {"scale", 0.0, "multiplies the logits; 0 is 1 / sqrt(head_dim)"},
       {"shortest", 1.0, "the shortest sequence over the longest; the others lie evenly between"}});
  return own;
}

const Shape& shape_of(const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 4 || std::ranges::min(shape) < 1)
    throw usage_error("the shape is batch x length x heads x head_dim, each at least 1");
  if (shape[0] > kMostSequences || std::ranges::max(shape) > kMostTokens)
    throw usage_error("a batch has at most 2^20 sequences, and each dimension is below 2^31");
  return shape;
}

double real_within(const Params& params, const char* name, double least, double most) {
  const double value = params.real(name);
  if (value >= least && value <= most) return value;
  throw usage_error(fmt::format("{} must be from {:g} to {:g}, not {}", name, least, most, value));
}

/// Within these, fp32 keeps the drawn logits to better than 1, and fp16 holds every result.
double factor_of(const Params& params, const char* name, double most = 1e4) {
  return real_within(params, name, 1e-9, most);
}

void resolve_common(Params& params) {
  const Shape shape = shape_of(params);
  if (params.integer("kv_heads") == 0)
    params.set("kv_heads", shape[2] % 4 == 0 ? shape[2] / 4 : shape[2]);
  if (params.real("scale") == 0) params.set("scale", 1 / std::sqrt(static_cast<double>(shape[3])));
}

Attention attention_of(const Params& params) {
  const Shape& shape = shape_of(params);
  const int64_t kv_heads = params.integer("kv_heads");
  if (shape[2] % kv_heads != 0)
    throw usage_error(fmt::format("kv_heads, {}, must divide the {} heads", kv_heads, shape[2]));
  return {.dtype = params.dtype(),
          .batch = shape[0],
          .heads = shape[2],
          .kv_heads = kv_heads,
          .head_dim = shape[3],
          .scale = factor_of(params, "scale"),
          .window = params.integer("window"),
          .softcap = params.real("softcap") == 0 ? 0 : factor_of(params, "softcap")};
}

Lengths lengths_of(const Params& params, int64_t longest) {
  const int64_t batch = params.shape()[0];
  const double shortest = real_within(params, "shortest", 0, 1) * static_cast<double>(longest);
  // Steps of the golden ratio keep neighbours unlike.
  int64_t step = std::llround(static_cast<double>(batch) / std::numbers::phi);
  while (std::gcd(step, batch) != 1) ++step;
  return {batch, std::llround(shortest), longest, step};
}

}  // namespace

std::vector<Parameter> prefill_parameters() {
  return with_common(
      {{"causal", true, "a query sees no later key; the last query is at the last key"},
       count("keys", 0, "of the longest sequence; 0 is as many as its queries"),
       {"totals", Shape{}, "the rows of q and of k, for a caller that has its own offsets"}});
}

std::vector<Parameter> decode_parameters() {
  return with_common({count("page", 64, "the tokens in a page of the cache"),
                      {.name = "cache",
                       .initial = std::string("same"),
                       .help = "the type of the cache: that of the queries, or fp8",
                       .choices = {"same", "fp8"}},
                      {"k_scale", 1.0, "multiplies a stored key"},
                      {"v_scale", 1.0, "multiplies a stored value"},
                      count("pages", 0, "in the pool; 0 is batch x ceil(context / page)")});
}

void resolve_prefill(Params& params) {
  resolve_common(params);
  if (params.integer("keys") == 0) params.set("keys", params.shape()[1]);
}

void resolve_decode(Params& params) {
  resolve_common(params);
  const Shape shape = params.shape();
  if (params.integer("pages") == 0)
    params.set("pages", shape[0] * ceil_div(shape[1], params.integer("page")));
}

PrefillCase prefill_of(const Params& params) {
  const Attention attention = attention_of(params);
  const Lengths queries = lengths_of(params, params.shape()[1]);
  const Lengths keys = lengths_of(params, params.integer("keys"));
  const Shape totals =
      params.find("totals") != nullptr
          ? params.shape("totals")
          : Shape{queries.total_before(attention.batch), keys.total_before(attention.batch)};
  if (totals.size() != 2 || std::ranges::min(totals) < 1)
    throw usage_error("totals is queries x keys, each at least 1");
  if (std::ranges::max(totals) > kMostTokens)
    throw usage_error("offsets are int32, so a batch has fewer than 2^31 tokens");
  return {{attention, totals[0], totals[1], params.flag("causal")}, queries, keys};
}

DecodeCase decode_of(const Params& params) {
  const Attention attention = attention_of(params);
  const int64_t context = params.shape()[1];
  const int64_t page = params.integer("page");
  if (params.integer("pages") > kMostTokens)
    throw usage_error("the page table is int32, so a pool has fewer than 2^31 pages");
  return {{attention, params.text("cache") == "fp8" ? DType::fp8 : attention.dtype,
           params.integer("pages"), page, ceil_div(context, page),
           factor_of(params, "k_scale", 1e4 / std::max(attention.scale, 1.0)),
           factor_of(params, "v_scale", 100)},
          lengths_of(params, context)};
}

}  // namespace warpgauge::attention
