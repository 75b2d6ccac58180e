// rotary_embedding(positions, q, k, cos_sin), in place on q [T, Hq, D] and k [T, Hkv, D]. Each pair
// (a, b) among a head's first rotary_dim elements becomes (a cos - b sin, b cos + a sin). Pair i is
// (i, i + rotary_dim / 2) in NeoX style, and otherwise (2i, 2i + 1).

#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/indices.cuh"
#include "measure/reference.cuh"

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
                     {"cos_sin",
                      dtype,
                      {positions, 2 * rotary.pairs},
                      {.kind = Fill::Kind::rotations, .limit = 2 * rotary.pairs},
                      Layout::strided_rows,
                      true}},
          .outputs = {{"q", dtype, params.shape(), {.roundings = 2}, 1, kSlice},
                      {"k", dtype, k, {.roundings = 2}, 2, kSlice}},
          .reference =
              element_reference(element_count({rotary.tokens, heads, rotary.head_dim}), rotary),
          .cost = {checked_add(size_in_bytes(dtype, rotated),
                               size_in_bytes(dtype, angles) + 8 * rotary.tokens),
                   size_in_bytes(dtype, rotated), flops(rotated, 3)}};
}

/// A row is one head of one token, and a column is a pair.
template <class T, bool kNeox>
struct Rotate {
  using Element = T;

  Indices positions;
  Rows<const T> cos_sin;
  Rows<T> q;
  Rows<T> k;
  Divisor heads;
  int64_t q_heads;
  int64_t head_dim;
  int64_t pairs;

  template <class At>
  struct Chunks {
    typename At::Chunk first;
    typename At::Chunk second;
    typename At::Chunk cos;
    typename At::Chunk sin;
    T* start;
    int64_t position;

    /// Element i of both chunks together.
    __device__ float operator[](int i) const {
      return i < At::kCount ? first[i] : second[i - At::kCount];
    }
  };

  [[nodiscard]] Access access() const {
    const bool aligned = access_to(q, k, cos_sin) == Access::aligned;
    return aligned && head_dim % kPerVector<T> == 0 && pairs % kPerVector<T> == 0 ? Access::aligned
                                                                                  : Access::scalar;
  }
  [[nodiscard]] __device__ const T* anchor(int64_t /*row*/) const { return q.data; }

  template <class At>
  [[nodiscard]] __device__ int64_t apart() const {
    return kNeox ? pairs : At::kCount;
  }

  template <class At>
  [[nodiscard]] __device__ Chunks<At> load(At at) const {
    const auto [token, head] = heads.divide(at.row);
    const int64_t position = positions.checked(at.read(positions.ids + token));
    T* start = head < q_heads ? q[token] + head * head_dim : k[token] + (head - q_heads) * head_dim;
    if (!kNeox) start += at.column;
    const T* angles = cos_sin[or_first(position)];
    return {at.load(start),  at.load(start + apart<At>()),
            at.load(angles), at.load(angles + pairs),
            start,           position};
  }

  template <class At>
  __device__ void store(At at, const Chunks<At>& in) const {
    constexpr int kCount = At::kCount;
    const auto rotated = [&](int i) {
      const int pair = kNeox ? i % kCount : i / 2;
      const bool is_second = kNeox ? i >= kCount : i % 2 == 1;
      const float other = in[i ^ (kNeox ? kCount : 1)];
      return in[i] * in.cos[pair] + (is_second ? other : -other) * in.sin[pair];
    };
    at.stores = at.stores && in.position != Indices::kBad;
    at.store_each(in.start, rotated);
    at.store_each(in.start + apart<At>(), [&](int i) { return rotated(i + kCount); });
    (void)positions.accept(in.position);
  }
};

template <class T, bool kNeox>
void launch_rotate(const Rotary& rotary, const Call& call) {
  const auto tokens_of = [](const Tensor& tensor) {
    return Rows<T>(tensor.as<T>(), tensor.outer_stride(0));
  };
  const int64_t heads = rotary.q_heads + rotary.kv_heads;
  const Rotate<T, kNeox> rotate{
      {call.inputs[0].as<const int64_t>(), call.inputs[3].extents[0], call.context.bad_index},
      Rows<const T>(call.inputs[3]),
      tokens_of(call.outputs[0]),
      tokens_of(call.outputs[1]),
      Divisor(heads),
      rotary.q_heads,
      rotary.head_dim,
      rotary.pairs};
  launch_tiles(rotate, rotary.tokens * heads, rotary.pairs, call.context);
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
