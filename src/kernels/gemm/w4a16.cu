// gemm/w4a16: 16-bit activations times 4-bit weights, which have a scale and a zero point for each
// group along K and are packed as in a GPTQ or an AWQ checkpoint.

#include "core/format.hpp"
#include "core/peer_libraries.hpp"
#include "kernels/gemm/cublas.hpp"
#include "kernels/gemm/layers.hpp"
#include "kernels/gemm/packed_weights.cuh"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/gemm/product_reference.cuh"
#include "kernels/gemm/sizes.hpp"
#include "measure/inputs/own_generator.cuh"
#include "measure/timing/candidates.hpp"

namespace warpgauge::gemm {
namespace {

enum : int { kA, kQweight, kScales, kQzeros };
constexpr int64_t kOneGroup = -1;

W4a16 w4a16_of(const Params& params) {
  const auto [m, n, k] = three_extents(params);
  const int64_t group = params.integer("group");
  if (n % kPerWord != 0 || k % kPerWord != 0) {
    throw usage_error(fmt::format(
        "an int32 holds 8 values, so N and K must be multiples of 8, not {} and {}", n, k));
  }
  if (group < 1 || k % group != 0)
    throw usage_error(fmt::format("group must divide K = {}, or be -1, not {}", k, group));
  const Packing packing = params.text("packing") == "awq" ? Packing::awq : Packing::gptq;
  return {params.dtype(), m, n, k, group, packing};
}

Product dense_form(const W4a16& p) { return {.dtype = p.dtype, .m = p.m, .n = p.n, .k = p.k}; }

struct WeightTerms {
  W4a16 p;

  [[nodiscard]] WG_HOST_DEVICE double a(const Io& io, int64_t, int64_t i, int64_t l) const {
    return io.in(kA, i * p.k + l);
  }

  [[nodiscard]] WG_HOST_DEVICE double b(const Io& io, int64_t, int64_t l, int64_t j) const {
    return PackedWeights{p, io.packed<uint32_t>(kQweight), io.packed<void>(kScales),
                         io.packed<uint32_t>(kQzeros)}
        .at(l, j);
  }

  WG_HOST_DEVICE static void judge(const Io& io, int64_t index, const Dot& dot) {
    io.expect(0, index, dot.sum, dot.scale());
  }
};

/// Words of eight numbers below `limit`.
struct Nibbles {
  uint32_t limit;

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    uint64_t bits = random_bits(from.key, i);
    uint32_t word = 0;
    for (int place = 0; place < kPerWord; ++place, bits /= limit)
      word = word << 4U | static_cast<uint32_t>(bits % limit);
    return static_cast<int32_t>(word);
  }
};

Problem w4a16_problem(const Params& params) {
  const W4a16 p = w4a16_of(params);
  const bool is_gptq = p.packing == Packing::gptq;
  Problem problem = product_problem(
      dense_form(p),
      {{"a", p.dtype, {p.m, p.k}},
       {"qweight", DType::int32, is_gptq ? Shape{p.k / kPerWord, p.n} : Shape{p.k, p.n / kPerWord},
        kRandomWords},
       {"scales", p.dtype, {p.k / p.group, p.n}, scales_about(0.01)},
       // GPTQ's readers take a stored 15 for 0 or for 16, so none is drawn.
       {.name = "qzeros",
        .dtype = DType::int32,
        .shape = {p.k / p.group, p.n / kPerWord},
        .generator = own_generator(Nibbles{is_gptq ? 15U : 16U})}},
      product_reference({1, p.m, p.n, p.k}, WeightTerms{p}));
  // Each weight may be rounded after scaling, which adds up to 3 roundoffs of the terms' size. A
  // peer may round an offset too, as in (q - 8) scale + offset.
  Accuracy& accuracy = problem.outputs[0].accuracy;
  accuracy.roundings += 3;
  accuracy.unfused_roundings = 3;
  problem.notes = {"repacking the weights is not timed"};
  return problem;
}

/// Writes [n, k], as a linear layer keeps its weights.
__global__ void dequantize_kernel(const PackedWeights weights, void* dense) {
  const W4a16& p = weights.p;
  for (int64_t i = thread_in_grid(); i < p.n * p.k; i += threads_in_grid())
    write_element(dense, p.dtype, i, weights.at(i % p.k, i / p.k));
}

Kernel dequantized_cublas_kernel(const Params& params) {
  const W4a16 p = w4a16_of(params);
  Kernel kernel = for_each_candidate(cublas_kernel(dense_form(p)), [](Kernel& each) {
    each.launch = [multiply = each.launch](Call call) {
      call.inputs[1].data = call.context.prepared;
      multiply(call);
    };
    each.notes.emplace_back("on weights dequantised beforehand, so it reads four times the bytes");
  });
  const auto dequantize = [p](const Call& call) {
    launch_in_order(dequantize_kernel, striding_grid(p.n * p.k), call.context.stream,
                    PackedWeights{p, call.inputs[kQweight].as<uint32_t>(),
                                  call.inputs[kScales].data, call.inputs[kQzeros].as<uint32_t>()},
                    call.context.prepared);
  };
  kernel.preparation = {size_in_bytes(p.dtype, {p.n, p.k}), dequantize};
  return kernel;
}

std::vector<Params> cases_of(SizeClass size_class, DType /*dtype*/) {
  std::vector<Params> cases;
  const auto add = [&](const std::vector<Shape>& shapes, const Params& others = {}) {
    for (const Shape& shape : shapes) cases.emplace_back(others).set("shape", shape);
  };
  if (size_class == SizeClass::quick) add({{1, 24'576, 4096}, {64, 24'576, 4096}});
  if (size_class == SizeClass::reference) {
    for (const int64_t n : {4096, 24'576})
      add({{1, n, 4096}, {16, n, 4096}, {64, n, 4096}, {256, n, 4096}});
  }
  if (size_class == SizeClass::small) {
    add({{1, 8, 128}, {1, 4096, 4096}, {17, 200, 384}, {65, 1000, 1152}, {1000, 2056, 1024}});
    add({{8, 64, 14'336}, {130, 520, 640}}, {{"packing", std::string("awq")}});
    add({{3, 264, 256}, {33, 72, 96}}, {{"group", int64_t{32}}});
    add({{40, 512, 768}}, {{"group", int64_t{64}}, {"packing", std::string("awq")}});
    add({{9, 328, 384}}, {{"group", int64_t{96}}});
    add({{16, 1024, 2048}}, {{"group", int64_t{2048}}});
  }
  if (size_class == SizeClass::large) add({{1, 152'064, 8192}, {16'384, 57'344, 8192}});
  return cases;
}

void resolve_group(Params& params) {
  if (params.integer("group") == kOneGroup && !params.shape().empty())
    params.set("group", params.shape().back());
}

const Registration kW4a16({
    .name = "gemm/w4a16",
    .summary = "C = A W with 4-bit weights in groups, as in GPTQ and AWQ; the shape is MxNxK",
    .bytes_formula = "2 M K + K N / 2 + 2.5 K N / group + 2 M N",
    .flops_formula = "2 M N K",
    .dtypes = {DType::bf16, DType::fp16},
    .parameters = {{"group", int64_t{128},
                    "weights along K that share a scale and a zero point; -1 is all K"},
                   {.name = "packing",
                    .initial = std::string("gptq"),
                    .help = "the checkpoint's layout; GPTQ's act-order is not covered",
                    .choices = {"gptq", "awq"}}},
    .sizes = {cases_of, linear_layers(Tokens::as_rows)},
    .problem = w4a16_problem,
    .native = {{"cuda", [](const Params& params) { return w4a16_kernel(w4a16_of(params)); }},
               {"cublas", dequantized_cublas_kernel}},
    .in_overview = true,
    .overview_values = {{"shape", Shape{1, 24'576, 4096}}},
    .resolve = resolve_group,
    .display = {.table = {.columns = {metric::kFlops, metric::kBandwidth, metric::kOfCeiling,
                                      metric::kOfPeak, metric::kClock},
                          .baseline = kBestPeer,
                          .subtitle = "4-bit weights; shapes are MxNxK"}},
});

}  // namespace
}  // namespace warpgauge::gemm
