// step/soft_cap: cap tanh(x / cap), which Gemma 2 applies to its logits.

#include "core/format.hpp"
#include "kernels/gemm/sizes.hpp"
#include "kernels/op/engine/flat.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::step {
namespace {

double cap_of(const Params& params) {
  const double cap = params.real("cap");
  if (cap >= 0.01 && cap <= 1e4) return cap;
  throw usage_error(fmt::format("cap must be from 0.01 to 10000, not {}", cap));
}

Problem soft_cap_problem(const Params& params) {
  const double cap = cap_of(params);
  const Shape& shape = params.shape();
  const int64_t count = element_count(shape);
  const auto reference = [cap] WG_HOST_DEVICE(const Io& io, int64_t i) {
    io.expect(0, i, cap * tanh(io.in(0, i) / cap));
  };
  return Problem{.inputs = {{"x", DType::bf16, shape, {.scale = static_cast<float>(cap)}}},
                 .outputs = {{"y", DType::bf16, shape, {.roundings = 1, .unfused_roundings = 3}}},
                 .reference = element_reference(count, reference)}
      .streaming(3 * static_cast<double>(count));
}

struct SoftCap {
  float cap;
  float inverse;

  __device__ float operator()(float x) const { return cap * tanhf(x * inverse); }
};

Kernel soft_cap_kernel(const Params& params) {
  const auto cap = static_cast<float>(cap_of(params));
  return {[cap](const Call& call) {
    const Tensor& y = call.outputs[0];
    op::launch_elementwise(SoftCap{cap, 1 / cap}, y.count(), call.context, y.as<__nv_bfloat16>(),
                           call.inputs[0].as<const __nv_bfloat16>());
  }};
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick:
    case SizeClass::reference: return {{1, 256'000}, {256, 256'000}};
    case SizeClass::small: return {{1, 1}, {3, 512}, {7, 1001}};
    case SizeClass::large: return {{16'384, 256'000}};
    default: return {};
  }
}

const Registration kSoftCap({
    .name = "step/soft_cap",
    .summary = "cap tanh(x / cap)",
    .bytes_formula = "2 n s",
    .flops_formula = "3 n",
    .dtypes = {DType::bf16},
    .parameters = {{"cap", 30.0, "that the results stay below"}},
    .sizes = {gemm::by_shapes(shapes_of)},
    .problem = soft_cap_problem,
    .native = {{"cuda", soft_cap_kernel}},
});

}  // namespace
}  // namespace warpgauge::step
