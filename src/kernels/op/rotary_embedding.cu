// rotary_embedding(positions, q, k, cos_sin), in place on q [T, Hq, D] and k [T, Hkv, D]. Each pair
// (a, b) among a head's first rotary_dim elements becomes (a cos - b sin, b cos + a sin). Pair i is
// (i, i + rotary_dim / 2) in NeoX style, and otherwise (2i, 2i + 1).

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "gpu/device/launch.cuh"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/engine/plan.hpp"
#include "kernels/op/indices.cuh"
#include "measure/inputs/own_generator.cuh"

namespace warpgauge::op {
namespace {

struct Rotary {
  int64_t tokens;
  int64_t q_heads;
  int64_t kv_heads;
  int64_t head_dim;
  int64_t pairs;
  bool neox;

  static Rotary from(const Params& params) {
    const Shape& shape = params.shape();
    if (shape.size() != 3) throw usage_error("q must be [tokens, heads, head_dim]");
    const int64_t given = integer_within(params, "rotary_dim", 0, shape[2]);
    const int64_t rotated = given == 0 ? shape[2] : given;
    if (rotated % 2 != 0)
      throw usage_error("rotary_dim must be even, not " + std::to_string(rotated));
    return {shape[0], shape[1],    integer_within(params, "kv_heads", 0),
            shape[2], rotated / 2, params.flag("neox")};
  }

  /// The reference, for element `i` of q and then of k.
  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    const int tensor = i < tokens * q_heads * head_dim ? 0 : 1;
    if (tensor == 1) i -= tokens * q_heads * head_dim;
    const int64_t column = i % head_dim;
    const double own = io.in(1 + tensor, i);
    if (column >= 2 * pairs) {
      if (io.out(tensor, i) != own) io.reject(tensor, i, own);
      return;
    }
    const bool is_second = neox ? column >= pairs : column % 2 == 1;
    const int64_t apart = neox ? pairs : 1;
    const double other = is_second ? io.in(1 + tensor, i - apart) : -io.in(1 + tensor, i + apart);
    const auto position =
        static_cast<int64_t>(io.in(0, i / head_dim / (tensor == 0 ? q_heads : kv_heads)));
    const int64_t angle = position * 2 * pairs + (neox ? column % pairs : column / 2);
    const double straight = own * io.in(3, angle);
    const double crossed = other * io.in(3, angle + pairs);
    io.expect(tensor, i, straight + crossed, fabs(straight) + fabs(crossed));
  }
};

/// Rows of cosines, then the sines of the same angles. A point of the unit circle has its rational
/// form: unlike sin() and cos(), a division gives the same bits on the host and on the GPU.
struct Rotations {
  int64_t pairs;

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    const bool is_sine = i % (2 * pairs) >= pairs;
    const double t = static_cast<int16_t>(random_bits(from.key, is_sine ? i - pairs : i)) * 0x1p-14;
    return round_to(from.dtype, static_cast<float>((is_sine ? 2 * t : 1 - t * t) / (1 + t * t)));
  }
};

Problem rotary_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Rotary rotary = Rotary::from(params);
  const int64_t positions = table_rows(params, "max_positions", rotary.tokens);
  const Shape k{rotary.tokens, rotary.kv_heads, rotary.head_dim};
  const int64_t heads = checked_add(rotary.q_heads, rotary.kv_heads);
  const Shape rotated{rotary.tokens, heads, 2 * rotary.pairs};
  const Shape angles{std::min(rotary.tokens, positions), 2 * rotary.pairs};
  constexpr Layout kSlice = Layout::strided_outer;
  return {.inputs = {{"positions", DType::int64, {rotary.tokens}, distinct_below(positions)},
                     {"q", dtype, params.shape(), {}, kSlice},
                     {"k", dtype, k, {}, kSlice},
                     {.name = "cos_sin",
                      .dtype = dtype,
                      .shape = {positions, 2 * rotary.pairs},
                      .layout = Layout::strided_rows,
                      .shared = true,
                      .generator = own_generator(Rotations{rotary.pairs})}},
          .outputs = {{"q", dtype, params.shape(), {.roundings = 2}, 1, kSlice},
                      {"k", dtype, k, {.roundings = 2}, 2, kSlice}},
          .reference =
              element_reference(element_count({rotary.tokens, heads, rotary.head_dim}), rotary),
          .cost = {checked_add(size_in_bytes(dtype, rotated),
                               size_in_bytes(dtype, angles) + 8 * rotary.tokens),
                   size_in_bytes(dtype, rotated), flops(rotated, 3)}};
}

template <class T>
struct Rotation {
  Indices positions;
  Rows<const T> cos_sin;
  Rows<T> q;
  Rows<T> k;
  Divisor chunks;  ///< In a head.
  Divisor groups;  ///< Of heads in a token: those of q, and then those of k.
  int64_t slots;
  int64_t q_groups;
  int64_t q_heads;
  int64_t kv_heads;
  int64_t head_dim;
  int64_t pairs;
};

/// A thread rotates kCount pairs in each of kHeads heads, which share their angles.
template <class T, bool kNeox, int kCount, int kHeads>
__global__ void __launch_bounds__(kMostTileThreads)
    rotate_kernel(const __grid_constant__ Rotation<T> op) {
  Prologue prologue;
  const auto [row, chunk] = op.chunks.divide(min(thread_in_grid(), op.slots - 1));
  const auto [token, group] = op.groups.divide(row);
  const bool is_q = group < op.q_groups;
  // The heads of a thread are far apart, so that those of a warp are neighbours.
  const int64_t step = is_q ? op.q_groups : op.groups.value() - op.q_groups;
  const int64_t first_head = is_q ? group : group - op.q_groups;
  const int64_t last_offset = ((is_q ? op.q_heads : op.kv_heads) - 1 - first_head) * op.head_dim;
  const auto offset = [&](int h) { return h * step * op.head_dim; };
  const auto exists = [&](int h) { return h == 0 || offset(h) <= last_offset; };
  const int64_t column = chunk * kCount;
  T* const start =
      (is_q ? op.q : op.k)[token] + first_head * op.head_dim + (kNeox ? 1 : 2) * column;
  const int64_t apart = kNeox ? op.pairs : kCount;
  const auto head = [&, start](int h) { return start + (exists(h) ? offset(h) : 0); };
  const int64_t* id = op.positions.ids + token;
  prologue.fetch(op);
  prologue.needs(id);
  prologue.needs(start + apart);
  prologue.needs(op.cos_sin.data + column + op.pairs);
  prologue.wait();

  const int64_t position = op.positions.checked(*id);
  Pack<T, kCount> in[kHeads][2];
  unrolled<kHeads>([&](int h) {
    in[h][0] = load_pack<kCount>(head(h));
    in[h][1] = load_pack<kCount>(head(h) + apart);
  });
  const T* angles = op.cos_sin[or_first(position)] + column;
  const auto cos = load_pack<kCount>(angles);
  const auto sin = load_pack<kCount>(angles + op.pairs);
  const bool stores = thread_in_grid() < op.slots && position != Indices::kBad;
  unrolled<kHeads>([&](int h) {
    const auto value = [&](int i) { return in[h][i / kCount][i % kCount]; };
    const auto rotated = [&](int i) {
      const int pair = kNeox ? i % kCount : i / 2;
      const bool is_second = kNeox ? i >= kCount : i % 2 == 1;
      const float other = value(i ^ (kNeox ? kCount : 1));
      return value(i) * cos[pair] + (is_second ? other : -other) * sin[pair];
    };
    store_pack(head(h), make_pack<T, kCount>(rotated), stores && exists(h));
    store_pack(head(h) + apart, make_pack<T, kCount>([&](int i) { return rotated(i + kCount); }),
               stores && exists(h));
  });
  (void)op.positions.accept(position);
}

template <class T, bool kNeox>
void launch_rotate(const Rotary& rotary, const Call& call) {
  constexpr int kPer = kPerVector<T>;
  const auto tokens_of = [](const Tensor& tensor) {
    return Rows<T>(tensor.as<T>(), tensor.outer_stride(0));
  };
  const Rows<const T> cos_sin(call.inputs[3]);
  const Rows<T> q = tokens_of(call.outputs[0]);
  const Rows<T> k = tokens_of(call.outputs[1]);
  const bool aligned = access_to(q, k, cos_sin) == Access::aligned && rotary.head_dim % kPer == 0;
  const RotationPlan plan =
      plan_rotary({rotary.tokens * (rotary.q_heads + rotary.kv_heads), rotary.pairs, kPer,
                   aligned ? Access::aligned : Access::scalar, current_gpu().sms});
  const auto run = [&](auto kernel, int64_t count, int64_t heads) {
    const int64_t q_groups = ceil_div(rotary.q_heads, heads);
    const int64_t groups = q_groups + ceil_div(rotary.kv_heads, heads);
    const int64_t slots = rotary.tokens * groups * (rotary.pairs / count);
    launch(kernel, {ceil_div(slots, plan.threads), dim3(plan.threads)}, call.context,
           Rotation<T>{{call.inputs[0].as<const int64_t>(), call.inputs[3].extents[0],
                        call.context.bad_index},
                       cos_sin,
                       q,
                       k,
                       Divisor(rotary.pairs / count),
                       Divisor(groups),
                       slots,
                       q_groups,
                       rotary.q_heads,
                       rotary.kv_heads,
                       rotary.head_dim,
                       rotary.pairs});
  };
  using enum RotationPlan::Kind;
  if (plan.kind == vectors) run(rotate_kernel<T, kNeox, kPer, 1>, kPer, 1);
  if (plan.kind == two_pairs) run(rotate_kernel<T, kNeox, 2, 1>, 2, 1);
  if (plan.kind == one_pair) run(rotate_kernel<T, kNeox, 1, 1>, 1, 1);
  if (plan.kind == across_heads) run(rotate_kernel<T, kNeox, 1, kSharingHeads>, 1, kSharingHeads);
}

Kernel rotary_kernel(const Params& params) {
  return {[rotary = Rotary::from(params)](const Call& call) {
    with_float_type(call.outputs[0].dtype, [&]<class T>(T) {
      rotary.neox ? launch_rotate<T, true>(rotary, call) : launch_rotate<T, false>(rotary, call);
    });
  }};
}

/// Cuts a common shape into heads. An unaligned width gives unaligned heads.
Params as_heads(const Shape& shape) {
  constexpr int64_t kWidestHead = 256;
  constexpr int64_t kMostHeads = 128;
  const int64_t width = shape.back();
  const int64_t usual = width % 8 == 0 ? 128 : 70;
  const int64_t head_dim = width <= kWidestHead ? round_up(width, 2) : usual;
  const int64_t heads = std::clamp<int64_t>(width / head_dim, 1, kMostHeads);
  const int64_t tokens = std::max<int64_t>(1, element_count(shape) / (heads * head_dim));
  return {{"shape", Shape{tokens, heads, head_dim}}, {"kv_heads", ceil_div(heads, 4)}};
}

const Registration kRotary = register_operator({
    .name = "rotary_embedding",
    .summary =
        "rotates the heads of q [tokens, heads, head_dim] and of k by their position, in place",
    .bytes_formula = "tokens (2 heads + 2 kv_heads + 1) rotary_dim s + 8 tokens",
    .flops_formula = "3 tokens (heads + kv_heads) rotary_dim",
    .problem = rotary_problem,
    .kernel = rotary_kernel,
    .shapes = {.adapt = as_heads, .by_model = {queries_and_keys}},
    .parameters = {{"kv_heads", int64_t{8}, "heads of k"},
                   {"rotary_dim", int64_t{0}, "elements of a head that rotate; 0 is all"},
                   {"max_positions", int64_t{32'768}, "rows of cos_sin"},
                   {"neox", true, "pair the two halves of a head, and not neighbours"}},
});

}  // namespace
}  // namespace warpgauge::op
