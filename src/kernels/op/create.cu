// Operators that only write: fill(x, value) in place, and arange(n) = 0, 1, ..., n - 1.

#include "kernels/op/engine/flat.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

float value_of(const Params& params) {
  return round_to(params.dtype(), static_cast<float>(params.real("value")));
}

Problem fill_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = params.shape();
  const float value = value_of(params);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) { io.expect(0, i, value); };
  return {.inputs = {{"x", dtype, shape}},
          .outputs = {{.name = "x", .dtype = dtype, .shape = shape, .overwrites = 0}},
          .reference = element_reference(element_count(shape), reference),
          .cost = {.written_bytes = size_in_bytes(dtype, shape)}};
}

struct Constant {
  float value;

  __device__ float operator()(int64_t /*index*/) const { return value; }
};

Kernel fill_kernel(const Params& params) {
  return {[constant = Constant{value_of(params)}](const Call& call) {
    const Tensor& x = call.outputs[0];
    with_float_type(x.dtype, [&]<class T>(T) {
      launch_elementwise(constant, x.count(), call.context, x.as<T>());
    });
  }};
}

Problem arange_problem(const Params& params) {
  const DType dtype = params.dtype();
  const int64_t count = element_count(params.shape());
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    const double whole = dtype == DType::int32 ? static_cast<int32_t>(i) : static_cast<double>(i);
    const double expected = is_floating(dtype) ? round_to(dtype, static_cast<float>(i)) : whole;
    // Past the type's last exact integer, the order of the roundings may move a value by one step.
    const bool is_exact = round_to(dtype, static_cast<float>(i | 1)) == static_cast<double>(i | 1);
    if (is_exact && io.out(0, i) != expected) io.reject(0, i, expected);
    io.expect(0, i, expected);
  };
  return Problem{.outputs = {{"y", dtype, {count}, {.roundings = 2}}},
                 .reference = element_reference(count, reference)}
      .streaming(0);
}

/// `Index` has 32 bits where that is enough: converting 64 of them to a float is slow.
template <class Value, class Index>
struct Count {
  __device__ Value operator()(int64_t index) const {
    return static_cast<Value>(static_cast<Index>(index));
  }
};

void launch_arange(const Call& call) {
  const Tensor& y = call.outputs[0];
  const auto run = [&](auto function, auto* out) {
    launch_elementwise(function, y.count(), call.context, out);
  };
  if (y.dtype == DType::int64) return run(Count<int64_t, int64_t>{}, y.as<int64_t>());
  if (y.dtype == DType::int32) return run(Count<int32_t, int64_t>{}, y.as<int32_t>());
  with_float_type(y.dtype, [&]<class T>(T) {
    y.count() <= UINT32_MAX ? run(Count<float, uint32_t>{}, y.as<T>())
                            : run(Count<float, int64_t>{}, y.as<T>());
  });
}

const Registration kFill = register_operator({
    .name = "fill",
    .summary = "x = value, in place",
    .bytes_formula = "n s",
    .flops_formula = "0",
    .problem = fill_problem,
    .kernel = fill_kernel,
    .parameters = {{"value", 1.5, "what every element becomes"}},
});

const Registration kArange = register_operator({
    .name = "arange",
    .summary = "0, 1, ..., n - 1",
    .bytes_formula = "n s",
    .flops_formula = "0",
    .problem = arange_problem,
    .kernel = [](const Params&) { return Kernel{launch_arange}; },
    .shapes = {.by_model = {token_positions}, .reference_dtype = DType::int64},
    .dtypes = {DType::int64, DType::int32, DType::fp16, DType::bf16, DType::fp32},
});

}  // namespace
}  // namespace warpgauge::op
