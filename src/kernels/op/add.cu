// add(a, b) = a + b

#include "kernels/op/engine/elementwise.cuh"
#include "kernels/op/operator.hpp"
#include "measure/reference.cuh"

namespace warpgauge::op {
namespace {

Problem add_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = params.shape();
  const auto reference = [] WG_HOST_DEVICE(const Io& io, int64_t i) {
    io.expect(0, i, io.in(0, i) + io.in(1, i));
  };
  return Problem{.inputs = {{"a", dtype, shape}, {"b", dtype, shape}},
                 .outputs = {{"y", dtype, shape, {.roundings = 1}}},
                 .reference = element_reference(element_count(shape), reference)}
      .streaming(flops(shape, 1));
}

struct Add {
  __device__ float operator()(float a, float b) const { return a + b; }
};

void launch_add(const Call& call) {
  const Tensor& y = call.outputs[0];
  with_float_type(y.dtype, [&]<class T>(T) {
    launch_elementwise(Add{}, y.count(), call.context, y.as<T>(), call.inputs[0].as<const T>(),
                       call.inputs[1].as<const T>());
  });
}

const Registration kAdd = register_operator({
    .name = "add",
    .summary = "a + b",
    .bytes_formula = "3 n s",
    .flops_formula = "n",
    .problem = add_problem,
    .kernel = [](const Params&) { return Kernel{launch_add}; },
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge::op
