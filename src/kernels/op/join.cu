// concat(xs, dim) and stack(xs, dim). Seen as matrices that are cut at `dim`, each row of the
// result is a row of each input in turn.

#include <algorithm>

#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

/// A kernel takes their addresses as arguments.
constexpr int kMostJoined = 8;

struct JoinReference {
  int64_t widths[kMostJoined];
  int64_t total_width;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    int64_t column = i % total_width;
    int input = 0;
    while (column >= widths[input]) column -= widths[input++];
    io.expect(0, i, io.in(input, i / total_width * widths[input] + column));
  }
};

Problem join_problem(DType dtype, const std::vector<Shape>& inputs, const Shape& result, int dim) {
  Problem problem{.outputs = {{"y", dtype, result}}};
  JoinReference reference{.total_width = extent_of(result, dim, result.size())};
  for (size_t i = 0; i < inputs.size(); ++i) {
    problem.inputs.push_back({"xs[" + std::to_string(i) + "]", dtype, inputs[i]});
    reference.widths[i] = extent_of(inputs[i], dim, inputs[i].size());
  }
  problem.reference = element_reference(element_count(result), reference);
  return problem.streaming(0);
}

Problem concat_problem(const Params& params) {
  const Shape& shape = row_shape(params);
  const int dim = dimension_in(params, shape.size());
  std::vector<Shape> inputs(integer_within(params, "inputs", 1, kMostJoined), shape);
  if (params.find("extents") != nullptr) {
    const Shape& extents = params.shape("extents");
    if (extents.size() + 1 != inputs.size() ||
        std::ranges::any_of(extents, [](int64_t n) { return n < 0; })) {
      throw usage_error(
          "extents needs a size for each input after the first; inputs gives their number");
    }
    for (size_t i = 1; i < inputs.size(); ++i) inputs[i][dim] = extents[i - 1];
  }
  Shape result = shape;
  for (size_t i = 1; i < inputs.size(); ++i) result[dim] = checked_add(result[dim], inputs[i][dim]);
  return join_problem(params.dtype(), inputs, result, dim);
}

Problem stack_problem(const Params& params) {
  Shape result = params.shape();
  if (result.size() == kMaxRank) throw usage_error("the result would have more than 8 dimensions");
  const int dim = dimension_in(params, result.size() + 1);
  const std::vector<Shape> inputs(integer_within(params, "inputs", 1, kMostJoined), result);
  result.insert(result.begin() + dim, std::ssize(inputs));
  return join_problem(params.dtype(), inputs, result, dim);
}

/// Inputs of one width. Row r here is row r / count of input r % count.
template <class T>
struct Join {
  using Element = T;

  Rows<T> y;
  int64_t width;
  Divisor count;
  const T* xs[kMostJoined];

  [[nodiscard]] Access access() const {
    Access access = access_to(y);
    for (int i = 0; i < count.value(); ++i)
      access = with_shifted(access, Rows<const T>(xs[i], width));
    return access;
  }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ typename At::Chunk load(At at) const {
    const auto [row, input] = count.divide(at.row);
    return at.load_shifted(xs[input] + row * width);
  }

  template <class At>
  __device__ void store(At at, const typename At::Chunk& chunk) const {
    at.store(y[at.row], chunk);
  }
};

template <class T>
void launch_join(const Call& call, int dim) {
  const Tensor& y = call.outputs[0];
  if (y.count() == 0) return;
  const int64_t rows = extent_of(y.shape(), 0, dim);
  const int64_t count = std::ssize(call.inputs);
  const int64_t first_count = call.inputs[0].count();
  if (std::ranges::all_of(call.inputs, [&](const Tensor& x) { return x.count() == first_count; })) {
    const int64_t width = first_count / rows;
    Join<T> join{{y.as<T>(), width}, width, Divisor(count)};
    std::ranges::transform(call.inputs, join.xs, &Tensor::as<const T>);
    return launch_tiles(join, rows * count, width, call.context);
  }
  T* start = y.as<T>();
  for (const Tensor& x : call.inputs) {
    const int64_t width = x.count() / rows;
    launch_tiles(Join<T>{{start, y.count() / rows}, width, Divisor(1), {x.as<const T>()}}, rows,
                 width, call.context);
    start += width;
  }
}

Kernel join_kernel(int dim) {
  return {[dim](const Call& call) {
    with_type_of_size(call.outputs[0].dtype, [&]<class T>(T) { launch_join<T>(call, dim); });
  }};
}

const Parameter kInputs{"inputs", int64_t{2}, "how many, up to 8"};

const Registration kConcat = register_operator({
    .name = "concat",
    .summary = "the inputs joined along a dimension",
    .bytes_formula = "2 inputs n s",
    .flops_formula = "0",
    .problem = concat_problem,
    .kernel =
        [](const Params& params) {
          return join_kernel(dimension_in(params, params.shape().size()));
        },
    .parameters = {{"dim", int64_t{-1}, "where they join"},
                   kInputs,
                   {"extents", Shape{},
                    "in that dimension, of the inputs after the first, if they differ"}},
});

const Registration kStack = register_operator({
    .name = "stack",
    .summary = "the inputs joined along a new dimension",
    .bytes_formula = "2 inputs n s",
    .flops_formula = "0",
    .problem = stack_problem,
    .kernel =
        [](const Params& params) {
          return join_kernel(dimension_in(params, params.shape().size() + 1));
        },
    .parameters = {{"dim", int64_t{1}, "where the new dimension goes"}, kInputs},
});

}  // namespace
}  // namespace warpgauge::op
