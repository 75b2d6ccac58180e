// ternary/softmax: of fp32 logits, or of `scale` times the integers that ternary products give.

#include <cfloat>

#include <bit>

#include "core/numbers.hpp"
#include "kernels/op/engine/rows.cuh"
#include "kernels/op/max_and_sum.cuh"
#include "kernels/op/row_to_row.cuh"
#include "kernels/ternary/suite.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::ternary {
namespace {

const Parameter kData = choice_of("data", "the logits, fp32 or int32", {"dense", "integer"});
constexpr int kThreads = 256;
constexpr int kMostRange = 4096;
constexpr int64_t kUsualRange = 128;
constexpr double kUsualScale = 0.0625;
/// Of scale times a difference. Past it, the smallest results would be subnormal.
constexpr double kMostExponent = 64;

struct Logits {
  bool is_integer;
  int range;
  float scale;

  explicit Logits(const Params& params)
      : is_integer(params.text("data") == "integer"),
        range(static_cast<int>(params.integer("range"))),
        scale(is_integer ? static_cast<float>(params.real("scale")) : 1) {}
};

void resolve_scale(Params& params) {
  const int64_t range = params.integer("range");
  const double scale = params.real("scale");
  if (params.text("data") != "integer" &&
      ((scale != 0 && scale != kUsualScale && scale != 1) || range != kUsualRange))
    throw usage_error("range and scale need data=integer");
  if (scale != 0) return;
  const auto widest = static_cast<double>(std::bit_ceil<uint64_t>(2 * range));
  params.set("scale", std::min(kUsualScale, kMostExponent / widest));
}

Problem softmax_problem(const Params& params) {
  const Shape& shape = matrix_shape(params, "ROWSxWIDTH");
  const int64_t width = shape[1];
  const Logits logits(params);
  const double scale = logits.scale;
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    const auto for_each = [&](auto action) {
      for (int64_t i = row * width + team.first(); i < (row + 1) * width; i += team.step())
        action(i, scale * io.in(0, i));
    };
    double largest = -HUGE_VAL;
    double total = 0;
    for_each([&](int64_t, double x) { largest = fmax(largest, x); });
    largest = team.max(largest);
    for_each([&](int64_t, double x) { total += exp(x - largest); });
    total = team.sum(total);
    for_each([&](int64_t i, double x) { io.expect(0, i, exp(x - largest) / total); });
  };
  Problem problem{.inputs = {{"x",
                              DType::fp32,
                              shape,
                              {.scale = 2, .reduced_width = width, .background = -1024}}},
                  .outputs = {{"y", DType::fp32, shape, {.roundings = 1, .terms = width}}},
                  .reference = row_reference(shape[0], width, reference)};
  if (logits.is_integer) {
    const double exponent = 2 * scale * logits.range;
    if (std::isnan(scale) || scale <= 0 || exponent > kMostExponent)
      throw usage_error("scale must be positive, and scale x range at most 32");
    problem.inputs[0] = {"x",
                         DType::int32,
                         shape,
                         {.kind = Fill::Kind::uniform,
                          .offset = static_cast<float>(-logits.range),
                          .limit = 2 * logits.range + 1}};
    // An exponent is rounded four times, each by up to 2^-24 of the largest.
    problem.outputs[0].accuracy.loss = 4 * exponent * 0x1p-24;
    problem.notes = {note_of_bound(tolerance_for(problem.outputs[0], {}).rtol)};
  }
  return problem.streaming(5 * static_cast<double>(element_count(shape)));
}

template <class T>
__global__ void naive_softmax(const T* x, float* y, int64_t rows, int width, Logits logits) {
  wait_for_earlier_kernels();
  const int64_t row = thread_in_grid();
  if (row >= rows) return;
  x += row * width;
  T largest = x[0];
  for (int i = 1; i < width; ++i) largest = max(largest, x[i]);
  // In fp32, a long row's smallest terms would be lost.
  double total = 0;
  for (int i = 0; i < width; ++i) total += expf(logits.scale * (x[i] - largest));
  for (int i = 0; i < width; ++i)
    y[row * width + i] = expf(logits.scale * (x[i] - largest)) / static_cast<float>(total);
}

struct Largest {
  float value = -FLT_MAX;

  __device__ void merge(const Largest& other) { value = fmaxf(value, other.value); }
  [[nodiscard]] __device__ Largest across(int lanes) const {
    return {reduce_lanes(value, lanes, [](float a, float b) { return fmaxf(a, b); })};
  }
};

/// The threads along x share a row, and read it three times through the caches. Integers look up
/// their exponentials in a table, so a block stays for many rows.
template <class T, int kCount>
__global__ void __launch_bounds__(2 * kThreads)
    warp_softmax(const T* x, float* y, int64_t rows, int width, Logits logits) {
  extern __shared__ float table[];
  constexpr bool kHasTable = std::is_integral_v<T>;
  for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x;
       kHasTable && i <= static_cast<unsigned>(2 * logits.range); i += blockDim.x * blockDim.y)
    table[i] = expf(-logits.scale * i);
  wait_for_earlier_kernels();
  __syncthreads();
  struct alignas(4 * kCount) Vector {
    T of[kCount];
  };
  for (int64_t first = int64_t{blockIdx.x} * blockDim.y; first < rows;
       first += int64_t{gridDim.x} * blockDim.y) {
    const int64_t start = (first + threadIdx.y) * width;
    const unsigned end = first + threadIdx.y < rows ? width : 0;
    const auto for_each = [&](auto action) {
      for (unsigned i = threadIdx.x * kCount; i < end; i += blockDim.x * kCount)
        action(start + i, Vector(*reinterpret_cast<const Vector*>(x + start + i)));
    };
    Largest own;
    for_each([&](int64_t, Vector v) {
      unrolled<kCount>([&](int e) { own.merge({static_cast<float>(v.of[e])}); });
    });
    const auto largest = static_cast<T>(reduce_block_row(own).value);
    const auto term = [&](T value) {
      return kHasTable ? table[min(static_cast<int>(largest - value), 2 * logits.range)]
                       : __expf(value - largest);
    };
    Sum sum;
    for_each(
        [&](int64_t, Vector v) { unrolled<kCount>([&](int e) { sum.total += term(v.of[e]); }); });
    const float inverse = 1 / reduce_block_row(sum).total;
    for_each([&](int64_t i, Vector v) {
      store_pack(y + i, make_pack<float, kCount>([&](int e) { return term(v.of[e]) * inverse; }));
    });
  }
}

/// On the operators' engine, which reads a row once, into registers. The engine moves an int32 as
/// the float with its bits. Its exponentials are ex2.
template <bool kIsInteger>
struct ResidentSoftmax : op::RowToRow<float> {
  using Acc = op::MaxAndSum;

  float scale;

  [[nodiscard]] __device__ float logit(float bits) const {
    return kIsInteger ? scale * static_cast<float>(__float_as_int(bits)) : bits;
  }

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const typename At::Chunk& chunk) const {
    float largest = acc.largest;
    unrolled<At::kCount>([&](int i) { largest = fmaxf(largest, logit(chunk[i])); });
    acc.raise_to(largest);
    unrolled<At::kCount>([&](int i) { acc.total += op::fast_exp(logit(chunk[i]) - largest); });
  }

  [[nodiscard]] __device__ float2 finish(const Acc& acc) const {
    return {acc.largest, fast_reciprocal(acc.total)};
  }

  template <class At>
  __device__ void store(At at, const typename At::Chunk& chunk, float2 row) const {
    at.store_each(y[at.row], [&](int i) { return op::fast_exp(logit(chunk[i]) - row.x) * row.y; });
  }
};

template <class T>
void launch_softmax(const Call& call, const Logits& logits, Tier tier) {
  const Tensor& x = call.inputs[0];
  const int64_t rows = x.rows();
  const auto width = static_cast<int>(x.width());
  if (tier == Tier::ptx) {
    const ResidentSoftmax<std::is_integral_v<T>> softmax{
        {op::Rows<const float>(x), op::Rows<float>(call.outputs[0])}, logits.scale};
    return op::launch_rows(softmax, rows, width, call.context);
  }
  auto kernel = naive_softmax<T>;
  Grid grid{ceil_div(rows, kThreads), kThreads};
  if (tier == Tier::warp) {
    constexpr int64_t kBlocksPerSm = 32;
    const int count = width % 4 == 0 ? 4 : 1;
    const int lanes = lanes_for(width / count, 4, 2 * kThreads);
    const int rows_in_block = std::max(1, kThreads / lanes);
    kernel = count == 4 ? warp_softmax<T, 4> : warp_softmax<T, 1>;
    grid = {ceil_div(rows, rows_in_block), dim3(lanes, rows_in_block)};
    if (logits.is_integer) {
      grid.blocks = std::min(grid.blocks, kBlocksPerSm * current_gpu().sms);
      grid.shared_bytes = (2 * logits.range + 1) * static_cast<int>(sizeof(float));
    }
  }
  launch(kernel, grid, call.context, x.as<const T>(), call.outputs[0].as<float>(), rows, width,
         logits);
}

Kernel softmax_kernel(const Params& params, Tier tier) {
  const Logits logits(params);
  const auto run = logits.is_integer ? launch_softmax<int> : launch_softmax<float>;
  Kernel kernel{[=](const Call& call) { run(call, logits, tier); }};
  if (tier == Tier::ptx)
    kernel.workspace_bytes = op::row_workspace_bytes<op::MaxAndSum>(params.shape());
  if (logits.is_integer && tier != Tier::naive)
    kernel.notes = {tier == Tier::warp ? "exponentials from a table" : "exponentials by ex2"};
  return kernel;
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick: return {{1 << 22, 8}, {16'384, 4096}};
    case SizeClass::reference:
      return {{1000, 8}, {1 << 22, 8}, {1 << 20, 64}, {16'384, 4096}, {256, 151'936}};
    case SizeClass::small:
      return {{1, 1}, {5, 8}, {1001, 9}, {300, 1000}, {33, 4097}, {2, 300'000}};
    case SizeClass::large: return {{1'050'000, 4096}};
    default: return {};
  }
}

const Registration kSoftmax({
    .name = "ternary/softmax",
    .summary = "softmax over each row, of floats or of scaled integers; the shape is ROWSxWIDTH",
    .bytes_formula = "8 n",
    .flops_formula = "5 n",
    .parameters = {kData,
                   {.name = "range",
                    .initial = kUsualRange,
                    .help = "integer logits are from -range to range",
                    .range = IntegerRange{1, kMostRange}},
                   {"scale", 0.0,
                    "what an integer logit is multiplied by; 0 is 1/16, or less for a wide range"}},
    .sizes = {[](SizeClass size_class, DType) {
      return with_each(kData, of_shapes(shapes_of(size_class)));
    }},
    .problem = softmax_problem,
    .native = tiers(softmax_kernel),
    .resolve = resolve_scale,
});

}  // namespace
}  // namespace warpgauge::ternary
