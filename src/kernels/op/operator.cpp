#include "kernels/op/operator.hpp"

#include "core/error.hpp"
#include "core/format.hpp"

namespace warpgauge::op {

namespace {

/// Unless an operator says otherwise: a square, a mean, a root and two products, as in a norm.
constexpr int kUnfusedRoundings = 5;

Problem with_room_for_unfused_code(Problem problem) {
  for (Output& output : problem.outputs) {
    if (output.accuracy.unfused_roundings == 0)
      output.accuracy.unfused_roundings = kUnfusedRoundings;
  }
  return problem;
}

}  // namespace

Registration register_operator(Operator op) {
  const auto problem = [own = std::move(op.problem)](const Params& params) {
    return with_room_for_unfused_code(own(params));
  };
  return Registration({.name = "op/" + op.name,
                       .summary = std::move(op.summary),
                       .bytes_formula = std::move(op.bytes_formula),
                       .flops_formula = std::move(op.flops_formula),
                       .dtypes = std::move(op.dtypes),
                       .parameters = std::move(op.parameters),
                       .sizes = sizes(std::move(op.shapes)),
                       .problem = problem,
                       .native = {{"cuda", std::move(op.kernel)}},
                       .in_overview = op.in_overview,
                       .display = std::move(op.display)});
}

const Shape& row_shape(const Params& params) {
  if (params.shape().empty()) throw usage_error("the input needs at least one dimension");
  return params.shape();
}

int64_t integer_within(const Params& params, const std::string& name, int64_t least, int64_t most) {
  const int64_t value = params.integer(name);
  if (value < least)
    throw usage_error(fmt::format("{} must be at least {}, not {}", name, least, value));
  if (value > most)
    throw usage_error(fmt::format("{} must be at most {}, not {}", name, most, value));
  return value;
}

int dimension_in(const Params& params, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  return static_cast<int>((integer_within(params, "dim", -count, count - 1) + count) % count);
}

int64_t extent_of(const Shape& shape, size_t first, size_t last) {
  return element_count({shape.begin() + static_cast<ptrdiff_t>(first),
                        shape.begin() + static_cast<ptrdiff_t>(last)});
}

Shape without_width(Shape shape) {
  shape.pop_back();
  return shape;
}

Shape with_width(Shape shape, int64_t width) {
  shape.back() = width;
  return shape;
}

double flops(const Shape& shape, double per_element) {
  return static_cast<double>(element_count(shape)) * per_element;
}

}  // namespace warpgauge::op
