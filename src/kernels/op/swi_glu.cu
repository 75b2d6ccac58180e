// swi_glu(x) = silu(gate) up, where each row of x is the gate's values and then as many of up.

#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/math.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

Problem swi_glu_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = row_shape(params);
  if (shape.back() % 2 != 0) {
    throw usage_error("the last dimension holds two halves, so it must be even, not " +
                      std::to_string(shape.back()));
  }
  const int64_t half = shape.back() / 2;
  const Shape halved = with_width(shape, half);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    const int64_t at = i + i / half * half;
    const double gate = io.in(0, at);
    const double up = io.in(0, at + half);
    // Unfused code rounds silu(gate) too, and may do so among fp16's subnormals.
    io.expect(0, i, gate / (1 + exp(-gate)) * up, fabs(up) * 0x1p-14);
  };
  return Problem{.inputs = {{"x", dtype, shape, {.scale = 2}, Layout::strided_rows}},
                 .outputs = {{"y", dtype, halved, {.roundings = 2}}},
                 .reference = element_reference(element_count(halved), reference)}
      .streaming(flops(halved, 5));
}

template <class T>
struct SwiGlu {
  using Element = T;

  Rows<const T> gate;
  Rows<const T> up;
  Rows<T> y;

  template <class At>
  struct Chunks {
    typename At::Chunk gate;
    typename At::Chunk up;
  };

  [[nodiscard]] Access access() const { return with_shifted(access_to(y), gate, up); }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ Chunks<At> load(At at) const {
    return {at.load_shifted(gate[at.row]), at.load_shifted(up[at.row])};
  }

  template <class At>
  __device__ void store(At at, const Chunks<At>& in) const {
    at.store_each(y[at.row], [&](int i) { return in.gate[i] * sigmoid(in.gate[i]) * in.up[i]; });
  }
};

void launch_swi_glu(const Call& call) {
  const Tensor& y = call.outputs[0];
  with_float_type(y.dtype, [&]<class T>(T) {
    const Rows<const T> x(call.inputs[0]);
    launch_tiles(SwiGlu<T>{x, {x.data + y.width(), x.stride}, Rows<T>(y)}, y.rows(), y.width(),
                 call.context);
  });
}

/// An odd width becomes the next even one.
Params with_two_halves(Shape shape) {
  shape.back() = round_up(shape.back(), 2);
  return {{"shape", shape}};
}

const Registration kSwiGlu = register_operator({
    .name = "swi_glu",
    .summary = "silu(first half of each row) x second half",
    .bytes_formula = "1.5 n s",
    .flops_formula = "2.5 n",
    .problem = swi_glu_problem,
    .kernel = [](const Params&) { return Kernel{launch_swi_glu}; },
    .shapes = {.widths = {24'576},
               .adapt = with_two_halves,
               .by_model = {gate_and_up, expert_gate_and_up}},
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge::op
