#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/op/shapes.hpp"
#include "measure/benchmark.hpp"

namespace warpgauge::op {

/// What one operator declares. Its peers are the functions of the same name in the Python package.
struct Operator {
  std::string name;
  std::string summary;
  /// In terms of n, the elements of the shape; w, its last dimension; and s, the size of the type.
  std::string bytes_formula;
  std::string flops_formula;
  std::function<Problem(const Params&)> problem;
  std::function<Kernel(const Params&)> kernel;
  ShapeRules shapes{.by_model = {hidden_states}};
  std::vector<Parameter> parameters;
  std::vector<DType> dtypes{DType::fp16, DType::bf16, DType::fp32};
  bool in_overview = false;
};

/// `const Registration kAdd = register_operator({...});` enters `op/NAME` in the catalogue.
Registration register_operator(Operator op);

/// The case's shape, which must have a last dimension.
const Shape& row_shape(const Params& params);

/// `shape` with another last dimension.
Shape with_width(Shape shape, int64_t width);

/// `per_element` operations for each element of `shape`.
double flops(const Shape& shape, double per_element);

}  // namespace warpgauge::op
