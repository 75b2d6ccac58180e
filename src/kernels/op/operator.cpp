#include "kernels/op/operator.hpp"

#include "core/error.hpp"

namespace warpgauge::op {

Registration register_operator(Operator op) {
  return Registration({.name = "op/" + op.name,
                       .summary = std::move(op.summary),
                       .bytes_formula = std::move(op.bytes_formula),
                       .flops_formula = std::move(op.flops_formula),
                       .dtypes = std::move(op.dtypes),
                       .parameters = std::move(op.parameters),
                       .sizes = sizes(std::move(op.shapes)),
                       .problem = std::move(op.problem),
                       .native = {{"cuda", std::move(op.kernel)}},
                       .peers = {"torch", "torch_compile", "triton"},
                       .in_overview = op.in_overview});
}

const Shape& row_shape(const Params& params) {
  if (params.shape().empty()) throw usage_error("the input needs at least one dimension");
  return params.shape();
}

Shape with_width(Shape shape, int64_t width) {
  shape.back() = width;
  return shape;
}

double flops(const Shape& shape, double per_element) {
  return static_cast<double>(element_count(shape)) * per_element;
}

}  // namespace warpgauge::op
