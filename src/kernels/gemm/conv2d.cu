// gemm/conv2d: a forward convolution of NHWC images, by CUTLASS's implicit GEMM and by PyTorch.

#include "core/ceiling_rows.hpp"
#include "kernels/gemm/cutlass.hpp"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/gemm/product_reference.cuh"

namespace warpgauge::gemm {
namespace {

constexpr int64_t kLargestStep = 1024;

/// A parameter that is one number for both directions, or one for each.
std::array<int64_t, 2> pair_of(const Params& params, const std::string& name) {
  const Shape& given = params.shape(name);
  if (given.empty() || given.size() > 2 || std::ranges::min(given) < 1 ||
      std::ranges::max(given) > kLargestStep) {
    throw usage_error(name + " is a number from 1 to 1024, or two such as 1x7");
  }
  return {given.front(), given.back()};
}

Convolution convolution_of(const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 4 || element_count(shape) == 0)
    throw usage_error("the shape is that of the images, NxHxWxC, each at least 1");
  const auto window = [&](int axis) {
    Window made{shape[1 + axis], pair_of(params, "kernel").at(axis),
                pair_of(params, "stride").at(axis), params.integer("padding"),
                pair_of(params, "dilation").at(axis)};
    if (made.padding < 0) made.padding = (made.reach() - 1) / 2;
    if (made.input + 2 * made.padding < made.reach())
      throw usage_error("the kernel is larger than the padded image");
    return made;
  };
  return {params.dtype(), shape[0], shape[3], params.integer("filters"), window(0), window(1)};
}

/// A row of the product is an output pixel, a column is a filter, and K runs over R, S and C.
struct ImageTerms {
  Convolution c;

  [[nodiscard]] WG_HOST_DEVICE int64_t depth() const {
    return c.down.taps * c.across.taps * c.channels;
  }

  [[nodiscard]] WG_HOST_DEVICE double a(const Io& io, int64_t /*batch*/, int64_t pixel,
                                        int64_t l) const {
    const int64_t line = pixel / c.across.output();
    const int64_t tap = l / c.channels;
    const int64_t row = c.down.place_of(line % c.down.output(), tap / c.across.taps);
    const int64_t column = c.across.place_of(pixel % c.across.output(), tap % c.across.taps);
    if (row < 0 || row >= c.down.input || column < 0 || column >= c.across.input) return 0;
    const int64_t image = line / c.down.output();
    return io.in(
        0, ((image * c.down.input + row) * c.across.input + column) * c.channels + l % c.channels);
  }

  [[nodiscard]] WG_HOST_DEVICE double b(const Io& io, int64_t /*batch*/, int64_t l,
                                        int64_t filter) const {
    return io.in(1, filter * depth() + l);
  }

  WG_HOST_DEVICE static void judge(const Io& io, int64_t index, const Dot& dot) {
    io.expect(0, index, dot.sum, dot.scale());
  }
};

/// The lines of the image that some window touches.
int64_t touched(const Window& window) {
  if (window.dilation == 1 && window.taps >= window.stride) {
    return std::min(window.input, window.place_of(window.output() - 1, window.taps));
  }
  return std::min(window.input, window.output() * window.taps);
}

Problem conv_problem(const Params& params) {
  const Convolution c = convolution_of(params);
  const Shape filters{c.filters, c.down.taps, c.across.taps, c.channels};
  const Shape result{c.images, c.down.output(), c.across.output(), c.filters};
  const int64_t depth = element_count(filters) / c.filters;
  const int64_t pixels = element_count(result) / c.filters;
  const Accuracy accuracy{.roundings = 2, .terms = depth, .loss = summing_loss(c.dtype, depth)};
  Problem problem{.inputs = {{"x", c.dtype, params.shape(), {.reduced_width = c.channels}},
                             {"w", c.dtype, filters}},
                  .outputs = {{"y", c.dtype, result, accuracy}},
                  .reference = product_reference({1, pixels, c.filters, depth}, ImageTerms{c})};
  problem.streaming(2 * static_cast<double>(element_count(result)) * static_cast<double>(depth));
  problem.cost.read_bytes =
      size_in_bytes(c.dtype, filters) +
      size_in_bytes(c.dtype, {c.images, touched(c.down), touched(c.across), c.channels});
  problem.cost.unit = std::string(kTensorPrefix) + to_string(c.dtype);
  problem.budget_ms = power_limited_budget_ms(problem.cost.flops);
  return problem;
}

Params layer(Shape images, int64_t filters, Shape kernel, int64_t stride = 1,
             int64_t dilation = 1) {
  return {{"shape", std::move(images)},
          {"filters", filters},
          {"kernel", std::move(kernel)},
          {"stride", Shape{stride}},
          {"dilation", Shape{dilation}}};
}

/// The quick and reference cases are layers of ResNet-50.
std::vector<Params> cases_of(SizeClass size_class, DType /*dtype*/) {
  switch (size_class) {
    case SizeClass::quick:
      return {layer({128, 14, 14, 256}, 256, {3}), layer({128, 56, 56, 64}, 256, {1})};
    case SizeClass::reference:
      return {layer({128, 56, 56, 64}, 64, {3}), layer({128, 28, 28, 128}, 128, {3}),
              layer({128, 14, 14, 256}, 256, {3}), layer({128, 7, 7, 512}, 512, {3}),
              layer({128, 56, 56, 64}, 256, {1})};
    case SizeClass::small:
      return {layer({1, 1, 1, 1}, 1, {1}),
              layer({1, 5, 7, 8}, 8, {3}),
              layer({3, 17, 17, 72}, 40, {1, 7}),
              layer({8, 224, 224, 3}, 64, {7}, 2),
              layer({8, 56, 56, 128}, 128, {3}, 2),
              layer({8, 56, 56, 256}, 512, {1}, 2),
              layer({2, 65, 65, 256}, 256, {3}, 1, 4),
              layer({1, 64, 64, 320}, 320, {3})};
    case SizeClass::large:
      return {layer({64, 256, 256, 128}, 128, {3}), layer({32, 64, 64, 1280}, 1280, {3})};
    default: return {};
  }
}

const Registration kConv2d({
    .name = "gemm/conv2d",
    .summary = "a forward convolution; the shape is that of the images, NxHxWxC",
    .bytes_formula = "(the pixels read x C + filters R S C + N P Q filters) s",
    .flops_formula = "2 N P Q filters R S C",
    .dtypes = {DType::fp16, DType::bf16},
    .parameters = {{.name = "filters",
                    .initial = int64_t{64},
                    .help = "the channels of the output",
                    .range = IntegerRange{1, 1 << 20}},
                   {"kernel", Shape{3}, "RxS, or one number for both"},
                   {"stride", Shape{1}, "likewise"},
                   {"dilation", Shape{1}, "likewise"},
                   {.name = "padding",
                    .initial = int64_t{-1},
                    .help = "at each edge; -1 is half of the kernel's reach",
                    .range = IntegerRange{-1, kLargestStep}}},
    .sizes = {cases_of},
    .problem = conv_problem,
    .native = {{"cutlass",
                [](const Params& params) { return cutlass_kernel(convolution_of(params)); }}},
});

}  // namespace
}  // namespace warpgauge::gemm
