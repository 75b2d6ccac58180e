#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "kernels/op/shapes.hpp"
#include "measure/spec/benchmark.hpp"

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
  Display display;
};

/// `const Registration kAdd = register_operator({...});` enters `op/NAME` in the catalogue.
Registration register_operator(Operator op);

/// The case's shape, which must have a last dimension.
const Shape& row_shape(const Params& params);

/// A whole-number parameter. Throws a usage error if it is outside `least` to `most`.
int64_t integer_within(const Params& params, const std::string& name, int64_t least,
                       int64_t most = std::numeric_limits<int64_t>::max());

/// The parameter "dim" as one of `rank` dimensions. A negative one counts from the end.
int dimension_in(const Params& params, size_t rank);

/// Dimensions `first` up to but not including `last`, multiplied.
int64_t extent_of(const Shape& shape, size_t first, size_t last);

/// `shape` without its last dimension.
Shape without_width(Shape shape);

/// `shape` with another last dimension.
Shape with_width(Shape shape, int64_t width);

/// `per_element` operations for each element of `shape`.
double flops(const Shape& shape, double per_element);

}  // namespace warpgauge::op
