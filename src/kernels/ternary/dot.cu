// ternary/dot: y[i] = a[i] . b[i], where a is ternary.

#include "core/numbers.hpp"
#include "gpu/device/mma.cuh"
#include "kernels/ternary/packed.cuh"
#include "kernels/ternary/suite.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::ternary {
namespace {

enum class Data { dense, packed_float, packed_int8, packed };

const Parameter kData =
    choice_of("data", "both in fp32, or a packed and b in fp32, in int8 or packed",
              {"dense", "packed_float", "packed_int8", "packed"});
constexpr int kThreads = 256;
constexpr int kShortThreads = 512;
constexpr int kInFlight = 4;

constexpr bool is_integer(Data data) { return data >= Data::packed_int8; }

/// The elements in 16 bytes of b.
constexpr int per_chunk(Data data) {
  return data == Data::packed ? kPackedVector : data == Data::packed_int8 ? 16 : 4;
}

template <Data kForm>
using Total = std::conditional_t<is_integer(kForm), int, float>;

Problem dot_problem(const Params& params) {
  const Shape& shape = matrix_shape(params, "PAIRSxLENGTH", kPackedVector);
  const Data data = chosen_in<Data>(params, kData);
  const int64_t length = shape[1];
  if (length > 1 << 20) throw usage_error("a vector has at most 2^20 elements");
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t pair) {
    double total = 0;
    double squares = 0;
    for (int64_t i = pair * length + team.first(); i < (pair + 1) * length; i += team.step()) {
      const double term = (data == Data::dense ? io.in(0, i) : trit_at(io.packed<uint32_t>(0), i)) *
                          (data == Data::packed ? trit_at(io.packed<uint32_t>(1), i) : io.in(1, i));
      total += term;
      squares += term * term;
    }
    total = team.sum(total);
    squares = team.sum(squares);
    if (team.leads()) io.expect(0, pair, total, sqrt(squares));
  };
  Problem problem{.inputs = {packed_input("a", shape[0], length),
                             {"b", DType::fp32, shape, {.reduced_width = length}}},
                  .outputs = {{"y",
                               is_integer(data) ? DType::int32 : DType::fp32,
                               {shape[0]},
                               {.roundings = 1, .terms = 16 * length}}},
                  .reference = row_reference(shape[0], length, reference)};
  if (data == Data::dense)
    problem.inputs[0] = {
        "a", DType::fp32, shape, {.kind = Fill::Kind::uniform, .offset = -1, .limit = 3}};
  if (data == Data::packed_int8)
    problem.inputs[1] = {
        "b", DType::int8, shape, {.kind = Fill::Kind::uniform, .offset = -128, .limit = 256}};
  if (data == Data::packed) problem.inputs[1] = packed_input("b", shape[0], length);
  problem.streaming(2 * static_cast<double>(element_count(shape)));
  problem.cost.is_integer = is_integer(data);
  if (is_integer(data)) problem.cost.unit = to_string(DType::int8);
  return problem;
}

struct Pairs {
  const void* a;
  const void* b;
  void* y;
  int64_t count;
  int length;
  int lanes_log2;
};

template <Data kForm>
__global__ void naive_dot(const Pairs pairs) {
  wait_for_earlier_kernels();
  const int64_t pair = thread_in_grid();
  if (pair >= pairs.count) return;
  Total<kForm> total = 0;
  for (int64_t i = pair * pairs.length; i < (pair + 1) * pairs.length; ++i) {
    if constexpr (kForm == Data::dense) {
      total += static_cast<const float*>(pairs.a)[i] * static_cast<const float*>(pairs.b)[i];
    } else {
      const int trit = trit_at(static_cast<const uint32_t*>(pairs.a), i);
      if (kForm == Data::packed_float) total += trit * static_cast<const float*>(pairs.b)[i];
      if (kForm == Data::packed_int8) total += trit * static_cast<const int8_t*>(pairs.b)[i];
      if (kForm == Data::packed) total += trit * trit_at(static_cast<const uint32_t*>(pairs.b), i);
    }
  }
  static_cast<Total<kForm>*>(pairs.y)[pair] = total;
}

template <Tier kTier>
__device__ __forceinline__ uint4 load(const void* data, int64_t chunk) {
  const uint4* from = static_cast<const uint4*>(data) + chunk;
  return kTier == Tier::ptx ? load_once(from) : *from;
}

/// Chunk `i` of b, and the part of a that lies beside it.
template <Data kForm, Tier kTier>
struct Chunk {
  static constexpr bool kIsMixed = kForm == Data::packed_float || kForm == Data::packed_int8;
  static constexpr unsigned kInPair = kIsMixed ? 32 / per_chunk(kForm) : 1;

  uint4 a{};
  uint4 b{};

  __device__ __forceinline__ void fetch(const Pairs& pairs, uint64_t i) {
    b = load<kTier>(pairs.b, i);
    if (!kIsMixed) {
      a = load<kTier>(pairs.a, i);
      return;
    }
    const uint2 pair = static_cast<const uint2*>(pairs.a)[i / kInPair];
    a = {pair.x, pair.y, static_cast<uint32_t>(i % kInPair * per_chunk(kForm))};
  }

  [[nodiscard]] __device__ __forceinline__ Total<kForm> dot() const {
    if constexpr (kForm == Data::packed) {
      return dot_by_popcount(a, b);
    } else {
      Total<kForm> total = 0;
      unrolled<4>([&](int w) { total = add_word(total, w); });
      return total;
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ float add_word(float total, int w) const {
    const float value = __uint_as_float(mma::element(b, w));
    if (kForm == Data::dense) return total + value * __uint_as_float(mma::element(a, w));
    const uint2 pair{a.x >> a.z, a.y >> a.z};
    if (kTier == Tier::ptx) return total + negate_or_drop(value, pair, w);
    return (pair.x >> w & 1U) != 0 ? total + ((pair.y >> w & 1U) != 0 ? -value : value) : total;
  }

  [[nodiscard]] __device__ __forceinline__ int add_word(int total, int w) const {
    const uint32_t nonzero = a.x >> a.z >> 4 * w;
    const uint32_t negative = a.y >> a.z >> 4 * w;
    // The product puts each of four bits at the top of a byte, and prmt fills the byte with it.
    const auto masks = [](uint32_t bits) { return prmt((bits & 0xfU) * 0x10204080U, 0, 0xba98); };
    const uint32_t trits =
        kTier == Tier::ptx
            ? lop3<kLopA&(kLopB | kLopC)>(masks(nonzero), masks(negative), 0x01010101)
            : spread_nibble(nonzero) | spread_nibble(nonzero & negative) * 0xffU;
    return __dp4a(static_cast<int>(trits), static_cast<int>(mma::element(b, w)), total);
  }
};

/// Part of a warp shares a pair. The ptx tier has up to four chunks on their way at once.
template <Data kForm, Tier kTier, int kChunks>
__global__ void __launch_bounds__(kThreads) shared_dot(const Pairs pairs) {
  const int lanes = 1 << pairs.lanes_log2;
  const int64_t pair = thread_in_grid() >> pairs.lanes_log2;
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  const int chunks = pair < pairs.count ? pairs.length / per_chunk(kForm) : 0;
  wait_for_earlier_kernels();
  Total<kForm> total = 0;
  for (int first = lane; first < chunks; first += kChunks * lanes) {
    Chunk<kForm, kTier> held[kChunks];
    unrolled<kChunks>([&](int i) {
      const int step = i * lanes;
      if (first + step < chunks) held[i].fetch(pairs, pair * chunks + first + step);
    });
    unrolled<kChunks>([&](int i) { total += held[i].dot(); });
  }
  if constexpr (kTier == Tier::ptx && is_integer(kForm)) {
    total = sum_of_lanes(total, lanes);
  } else {
    total = reduce_lanes(total, lanes, [](auto x, auto y) { return x + y; });
  }
  if (lane == 0 && chunks > 0) static_cast<Total<kForm>*>(pairs.y)[pair] = total;
}

/// Packed vectors of one chunk: a thread has a pair to itself, and no loop or sum across lanes.
__global__ void __launch_bounds__(kShortThreads) short_dot(const __grid_constant__ Pairs pairs) {
  const int64_t pair = min(thread_in_grid(), pairs.count - 1);
  const uint4* a = static_cast<const uint4*>(pairs.a) + pair;
  const uint4* b = static_cast<const uint4*>(pairs.b) + pair;
  int* y = static_cast<int*>(pairs.y) + pair;
  Prologue prologue;
  prologue.needs(a);
  prologue.needs(b);
  prologue.needs(y);
  prologue.wait();
  const int total = dot_by_popcount(__ldcg(a), __ldcg(b));
  if (thread_in_grid() < pairs.count) *y = total;
}

template <Data kForm>
auto kernel_of(Tier tier, int64_t each) {
  if (tier == Tier::naive) return naive_dot<kForm>;
  if (tier == Tier::warp) return shared_dot<kForm, Tier::warp, 1>;
  if (each >= kInFlight) return shared_dot<kForm, Tier::ptx, kInFlight>;
  return each > 1 ? shared_dot<kForm, Tier::ptx, 2> : shared_dot<kForm, Tier::ptx, 1>;
}

/// A load takes whole lines of a vector where it can, since the rest may have left the caches by
/// the next load.
unsigned lanes_of_pair(int chunks) {
  constexpr unsigned kLine = 8;
  return std::max<unsigned>(lanes_for(chunks, kInFlight, kWarpSize),
                            std::min(kLine, std::bit_ceil<unsigned>(chunks)));
}

Kernel dot_kernel(const Params& params, Tier tier) {
  const Data data = chosen_in<Data>(params, kData);
  const int64_t count = params.shape()[0];
  const auto length = static_cast<int>(params.shape()[1]);
  const unsigned lanes = tier == Tier::naive ? 1 : lanes_of_pair(length / per_chunk(data));
  const int64_t each = ceil_div(length / per_chunk(data), lanes);
  const std::array kernels{
      kernel_of<Data::dense>(tier, each), kernel_of<Data::packed_float>(tier, each),
      kernel_of<Data::packed_int8>(tier, each), kernel_of<Data::packed>(tier, each)};
  const bool is_short = tier == Tier::ptx && data == Data::packed && length == kPackedVector;
  const auto kernel = is_short ? short_dot : kernels.at(static_cast<size_t>(data));
  const unsigned threads = is_short ? kShortThreads : kThreads;
  return {[=](const Call& call) {
    launch(kernel, {ceil_div(count * lanes, threads), threads}, call.context,
           Pairs{call.inputs[0].data, call.inputs[1].data, call.outputs[0].data, count, length,
                 std::countr_zero(lanes)});
  }};
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick: return {{1000, 64}, {1'000'000, 1024}};
    case SizeClass::reference:
      return {{1000, 64}, {10'000, 256}, {100'000, 384}, {1'000'000, 64}, {1'000'000, 1024}};
    case SizeClass::small:
      return {{1, 64}, {1025, 64}, {33, 192}, {65, 832}, {1001, 1088}, {7, 65'536}};
    case SizeClass::large: return {{4'200'000, 1024}};
    default: return {};
  }
}

const Registration kDot({
    .name = "ternary/dot",
    .summary = "dot products of ternary vectors with others; the shape is PAIRSxLENGTH",
    .bytes_formula = "both vectors, at a quarter of a byte for a packed element, + 4 pairs",
    .flops_formula = "2 pairs length",
    .parameters = {kData},
    .sizes = {[](SizeClass size_class, DType) {
      return with_each(kData, of_shapes(shapes_of(size_class)));
    }},
    .problem = dot_problem,
    .native = tiers(dot_kernel),
    .in_overview = true,
    .overview_values = {{"data", "packed"}},
});

}  // namespace
}  // namespace warpgauge::ternary
