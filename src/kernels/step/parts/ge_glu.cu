// step/ge_glu: op/swi_glu with GELU in its tanh form, as Gemma has it.

#include "kernels/gemm/sizes.hpp"
#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/math.cuh"
#include "kernels/step/gelu.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::step {
namespace {

Problem ge_glu_problem(const Params& params) {
  Problem problem = find_benchmark("op/swi_glu").problem(params);
  const Shape& shape = problem.outputs[0].shape;
  const int64_t half = shape.back();
  const auto reference = [half] WG_HOST_DEVICE(const Io& io, int64_t i) {
    const int64_t at = i + i / half * half;
    const double gate = io.in(0, at);
    const double up = io.in(0, at + half);
    // Below 0, code that adds 1 to a tanh in fp32 keeps only an absolute accuracy.
    io.expect(0, i, gate * (1 + tanh(gelu_argument(gate))) / 2 * up, fabs(gate * up) * 0x1p-14);
  };
  problem.reference = element_reference(element_count(shape), reference);
  return problem.streaming(2 * problem.cost.flops);
}

struct GeGlu {
  using Element = __nv_bfloat16;

  op::Rows<const Element> gate;
  op::Rows<const Element> up;
  op::Rows<Element> y;

  template <class At>
  struct Chunks {
    typename At::Chunk gate;
    typename At::Chunk up;
  };

  [[nodiscard]] op::Access access() const { return with_shifted(access_to(y), gate, up); }
  [[nodiscard]] __device__ const Element* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ Chunks<At> load(At at) const {
    return {at.load_shifted(gate[at.row]), at.load_shifted(up[at.row])};
  }

  /// (1 + tanh z) / 2 is the sigmoid of 2 z, which does not cancel.
  template <class At>
  __device__ void store(At at, const Chunks<At>& in) const {
    at.store_each(y[at.row], [&](int i) {
      return in.gate[i] * op::sigmoid(2 * gelu_argument(in.gate[i])) * in.up[i];
    });
  }
};

void launch_ge_glu(const Call& call) {
  const Tensor& y = call.outputs[0];
  const op::Rows<const GeGlu::Element> x(call.inputs[0]);
  op::launch_tiles(GeGlu{x, {x.data + y.width(), x.stride}, op::Rows<GeGlu::Element>(y)}, y.rows(),
                   y.width(), call.context);
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick:
    case SizeClass::reference: return {{1, 28'672}, {4096, 28'672}};
    case SizeClass::small: return {{1, 2}, {3, 1024}, {65, 656}, {7, 2002}, {1000, 6}};
    case SizeClass::large: return {{65'536, 73'728}};
    default: return {};
  }
}

const Registration kGeGlu({
    .name = "step/ge_glu",
    .summary = "tanh GELU(first half of each row) x second half",
    .bytes_formula = "1.5 n s",
    .flops_formula = "5 n",
    .dtypes = {DType::bf16},
    .sizes = {gemm::by_shapes(shapes_of)},
    .problem = ge_glu_problem,
    .native = {{"cuda", [](const Params&) { return Kernel{launch_ge_glu}; }}},
});

}  // namespace
}  // namespace warpgauge::step
