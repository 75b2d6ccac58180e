// step/rotary: all that lies between the product for q, k and v and attention. It adds the bias,
// norms each head of q and k, turns its element i with element i + head_dim / 2, and writes q and
// the new tokens of the caches.
//
//   inputs    qkv [batch, tokens, (heads + 2 kv_heads) head_dim];
//             rotary, fp32 [tokens, head_dim], the cosines and then the sines;
//             if the case has them, head_norms [2, head_dim] and bias, as wide as qkv
//   outputs   q [batch, tokens, heads, head_dim];
//             k and v [batch, tokens, kv_heads, head_dim], whose sequences may lie apart

#include <bit>

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "gpu/device/reduce.cuh"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/step/inputs.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::step {
namespace {

using Bf16 = __nv_bfloat16;
constexpr int kCount = kPerVector<Bf16>;
constexpr unsigned kThreads = 128;

struct Rotary {
  int64_t batch;
  int64_t tokens;
  int64_t heads;
  int64_t kv_heads;
  int64_t head_dim;
  double eps;
  int norms_input;  ///< -1 if there is none.
  int bias_input;

  [[nodiscard]] constexpr int64_t all_heads() const { return heads + 2 * kv_heads; }
};

Rotary rotary_of(const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 4 || std::ranges::min(shape) < 1 || shape[3] % 2 != 0)
    throw usage_error("the shape is batch x tokens x heads x head_dim, with an even head_dim");
  if (std::ranges::max(shape) > INT32_MAX) throw usage_error("each dimension is below 2^31");
  if (const double eps = params.real("eps"); std::isnan(eps) || eps < 0)
    throw usage_error("eps must not be negative");
  const bool has_norms = params.flag("has_head_norms");
  const int after_norms = has_norms ? 3 : 2;
  return {
      shape[0], shape[1],           shape[2],           params.integer("kv_heads"),
      shape[3], params.real("eps"), has_norms ? 2 : -1, params.flag("has_bias") ? after_norms : -1};
}

struct HeadReference : Rotary {
  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t slot) const {
    const int64_t row = slot / all_heads();
    const int64_t head = slot % all_heads();
    const int output = head < heads ? 0 : 1 + static_cast<int>((head - heads) / kv_heads);
    const int64_t first =
        (output == 0 ? row * heads + head : row * kv_heads + (head - heads) % kv_heads) * head_dim;
    const auto bias = [&](int64_t i) {
      return bias_input < 0 ? 0 : io.in(bias_input, head * head_dim + i);
    };
    const auto x = [&](int64_t i) { return io.in(0, slot * head_dim + i) + bias(i); };
    double squares = 0;
    for (int64_t i = team.first(); i < head_dim; i += team.step()) squares += x(i) * x(i);
    const double factor = 1 / sqrt(team.sum(squares) / static_cast<double>(head_dim) + eps);
    const auto normed = [&](int64_t i) {
      return norms_input < 0 ? x(i) : x(i) * factor * io.in(norms_input, output * head_dim + i);
    };
    const int64_t half = head_dim / 2;
    const int64_t angles = row % tokens * head_dim;
    for (int64_t i = team.first(); i < head_dim; i += team.step()) {
      if (output == 2) {
        io.expect(output, first + i, x(i));
        continue;
      }
      const double own = normed(i) * io.in(1, angles + i % half);
      const double other =
          (i < half ? -normed(i + half) : normed(i - half)) * io.in(1, angles + half + i % half);
      io.expect(output, first + i, own + other, fmax(fabs(own), fabs(other)));
    }
  }
};

Problem rotary_problem(const Params& params) {
  constexpr DType kType = DType::bf16;
  const Rotary p = rotary_of(params);
  const int64_t width = checked_mul(p.all_heads(), p.head_dim);
  const int64_t slots = element_count({p.batch, p.tokens, p.all_heads()});
  const Shape cached{p.batch, p.tokens, p.kv_heads, p.head_dim};
  // Unfused code rounds the biased value, the norm twice, the angle and the product, in both terms.
  const Accuracy turned{.roundings = 1, .terms = p.head_dim, .unfused_roundings = 11};
  Problem problem{
      .inputs = {{"qkv", kType, {p.batch, p.tokens, width}, {.scale = 2}},
                 random_rotations({p.tokens, p.head_dim})},
      .outputs = {{"q", kType, params.shape(), turned},
                  {"k", kType, cached, turned, std::nullopt, Layout::strided_outer},
                  {"v", kType, cached, {.roundings = 1}, std::nullopt, Layout::strided_outer}},
      .reference = row_reference(slots, p.head_dim, HeadReference{p})};
  if (p.norms_input >= 0)
    problem.inputs.push_back({"head_norms", kType, {2, p.head_dim}, gemm::scales_about(1)});
  if (p.bias_input >= 0) problem.inputs.push_back({"bias", kType, {width}});
  return problem.streaming(8 * static_cast<double>(slots) * static_cast<double>(p.head_dim));
}

struct Arguments {
  const Bf16* qkv;
  const float* rotary;
  const Bf16* norms;
  const Bf16* bias;
  Bf16* q;
  Bf16* k;
  Bf16* v;
  int64_t k_stride;  ///< From one sequence to the next.
  int64_t v_stride;
  Divisor all_heads;
  Divisor tokens;
  uint32_t slots;  ///< Heads of all tokens.
  uint32_t heads;
  uint32_t kv_heads;
  uint32_t head_dim;
  uint32_t lane_bits;  ///< A head has 2 to this power lanes, of which some may be idle.
  float inverse_width;
  float eps;
};

/// A thread has a vector from each half of a head, so it holds both elements of its pairs. No load
/// depends on another or on the kind of head, which leaves one latency after the wait. With fewer
/// registers than its bounds allow, the compiler moves some loads behind the reduction.
template <bool kHasNorms, bool kHasBias>
__global__ void __launch_bounds__(kThreads, 8)
    rotary_kernel(const __grid_constant__ Arguments args) {
  Prologue prologue;
  const uint32_t lanes = 1U << args.lane_bits;
  const uint32_t half = args.head_dim / 2;
  const uint32_t own_slot =
      blockIdx.x * (kThreads >> args.lane_bits) + (threadIdx.x >> args.lane_bits);
  const uint32_t own_column = (threadIdx.x & (lanes - 1)) * kCount;
  const bool is_in_head = own_column < half;
  const uint32_t slot = min(own_slot, args.slots - 1);
  const uint32_t column = is_in_head ? own_column : 0;
  const auto [row, head] = args.all_heads.divide(slot);
  const auto [sequence, token] = args.tokens.divide(row);
  const bool is_query = head < args.heads;
  const bool is_value = head >= args.heads + args.kv_heads;
  const auto in_heads = [&](int64_t count) { return count * args.head_dim + column; };
  const int64_t in_cache =
      in_heads(int64_t{token} * args.kv_heads + head - args.heads - (is_value ? args.kv_heads : 0));
  const Bf16* source = args.qkv + in_heads(slot);
  const float* angles = args.rotary + in_heads(token);
  Bf16* cached = is_value ? args.v + sequence * args.v_stride : args.k + sequence * args.k_stride;
  Bf16* target = is_query ? args.q + in_heads(int64_t{row} * args.heads + head) : cached + in_cache;
  prologue.fetch(args);
  prologue.needs(source);
  prologue.needs(angles);
  prologue.needs(target);
  prologue.wait();

  Pack<Bf16, kCount> loaded[2];
  Pack<Bf16, kCount> bias[2];
  Pack<Bf16, kCount> norms[2];
  Pack<float, kCount / 2> turns[2][2];
  unrolled<2>([&](int side) {
    const uint32_t at = side * half;
    loaded[side] = load_pack<kCount>(source + at);
    if constexpr (kHasBias) bias[side] = load_pack<kCount>(args.bias + in_heads(head) + at);
    if constexpr (kHasNorms)
      norms[side] = load_pack<kCount>(args.norms + in_heads(is_query ? 0 : 1) + at);
    turns[side][0] = load_pack<kCount / 2>(angles + at);
    turns[side][1] = load_pack<kCount / 2>(angles + at + kCount / 2);
  });
  const auto x = [&](int side, int i) {
    if constexpr (kHasBias) return loaded[side][i] + bias[side][i];
    return loaded[side][i];
  };
  float factor = 1;
  if constexpr (kHasNorms) {
    float squares[2] = {};
    unrolled<2 * kCount>([&](int i) { squares[i % 2] += x(i % 2, i / 2) * x(i % 2, i / 2); });
    const float total =
        reduce_lanes(is_in_head ? squares[0] + squares[1] : 0.0F, static_cast<int>(lanes),
                     [](float a, float b) { return a + b; });
    factor = fast_rsqrt(total * args.inverse_width + args.eps);
  }
  const auto normed = [&](int side, int i) {
    if constexpr (kHasNorms) return x(side, i) * norms[side][i];
    return x(side, i);
  };
  unrolled<2>([&](int side) {
    const auto result = [&](int i) {
      const float cosine = turns[0][i / 4][i % 4];
      const float sine = turns[1][i / 4][i % 4];
      const float turned =
          normed(side, i) * cosine + normed(1 - side, i) * (side == 0 ? -sine : sine);
      return chosen(is_value, x(side, i), turned * factor);
    };
    const uint32_t at = side * half;
    store_pack(target + at, make_pack<Bf16, kCount>(result), is_in_head && own_slot < args.slots);
  });
}

void launch_rotary(const Rotary& p, const Call& call) {
  for (const std::vector<Tensor>* tensors : {&call.inputs, &call.outputs}) {
    for (const Tensor& tensor : *tensors) {
      if (!is_vector_aligned(tensor.data) ||
          (!tensor.is_dense() && tensor.strides[0] % kCount != 0))
        throw unsupported_error("our kernel needs each row to start at a multiple of 16 bytes");
    }
  }
  const auto optional = [&](int input) {
    return input < 0 ? nullptr : call.inputs[input].as<const Bf16>();
  };
  const int64_t slots = p.batch * p.tokens * p.all_heads();
  const auto lanes = std::bit_ceil(static_cast<uint32_t>(p.head_dim / 2 / kCount));
  const Arguments arguments{.qkv = call.inputs[0].as<const Bf16>(),
                            .rotary = call.inputs[1].as<const float>(),
                            .norms = optional(p.norms_input),
                            .bias = optional(p.bias_input),
                            .q = call.outputs[0].as<Bf16>(),
                            .k = call.outputs[1].as<Bf16>(),
                            .v = call.outputs[2].as<Bf16>(),
                            .k_stride = call.outputs[1].strides[0],
                            .v_stride = call.outputs[2].strides[0],
                            .all_heads = Divisor(p.all_heads()),
                            .tokens = Divisor(p.tokens),
                            .slots = static_cast<uint32_t>(slots),
                            .heads = static_cast<uint32_t>(p.heads),
                            .kv_heads = static_cast<uint32_t>(p.kv_heads),
                            .head_dim = static_cast<uint32_t>(p.head_dim),
                            .lane_bits = static_cast<uint32_t>(std::countr_zero(lanes)),
                            .inverse_width = 1 / static_cast<float>(p.head_dim),
                            .eps = static_cast<float>(p.eps)};
  const bool has_bias = p.bias_input >= 0;
  const auto with_norms = has_bias ? rotary_kernel<true, true> : rotary_kernel<true, false>;
  const auto without = has_bias ? rotary_kernel<false, true> : rotary_kernel<false, false>;
  launch(p.norms_input >= 0 ? with_norms : without, {ceil_div(slots * lanes, kThreads), kThreads},
         call.context, arguments);
}

Kernel bind_rotary(const Params& params) {
  const Rotary p = rotary_of(params);
  if (p.head_dim % (int64_t{2} * kCount) != 0 || p.head_dim > int64_t{2} * kCount * kWarpSize)
    throw unsupported_error("our kernel takes heads whose width is a multiple of 16, up to 512");
  if (element_count({p.batch, p.tokens, p.all_heads()}) > INT32_MAX)
    throw unsupported_error("our kernel takes fewer than 2^31 heads of all tokens");
  return {[p](const Call& call) { launch_rotary(p, call); }};
}

std::vector<Params> cases_of(SizeClass size_class, DType /*dtype*/) {
  const auto heads = [](const Shape& shape, int64_t kv_heads = 8, bool has_norms = true,
                        bool has_bias = false) {
    return Params{{"shape", shape},
                  {"kv_heads", kv_heads},
                  {"has_head_norms", has_norms},
                  {"has_bias", has_bias}};
  };
  switch (size_class) {
    case SizeClass::quick:
    case SizeClass::reference: return {heads({1, 1, 32, 128}), heads({1, 4096, 32, 128})};
    case SizeClass::small:
      return {heads({1, 1, 1, 16}, 1),
              heads({3, 1, 14, 64}, 2, false, true),
              heads({2, 65, 4, 256}, 1, true, true),
              heads({8, 7, 5, 128}, 5, false),
              heads({1, 33, 3, 96}, 1),
              heads({2, 3, 2, 512}, 2)};
    case SizeClass::large: return {heads({4, 65'536, 64, 128})};
    default: return {};
  }
}

const Registration kRotary({
    .name = "step/rotary",
    .summary = "biases, norms and rotates q and k, and caches k and v; the shape is batch x tokens "
               "x heads x head_dim",
    .bytes_formula = "2 s for each element of q, k and v, and the angles, norms and bias",
    .flops_formula = "8 for each element of q, k and v",
    .dtypes = {DType::bf16},
    .parameters = {{.name = "kv_heads",
                    .initial = int64_t{8},
                    .help = "heads of keys and values",
                    .range = IntegerRange{1, INT32_MAX}},
                   {"has_head_norms", true, "norm each head of q and k"},
                   {"has_bias", false, "add a bias to q, k and v"},
                   {"eps", 1e-6, "added to the mean of the squares"}},
    .sizes = {cases_of},
    .problem = rotary_problem,
    .native = {{"cuda", bind_rotary}},
});

}  // namespace
}  // namespace warpgauge::step
