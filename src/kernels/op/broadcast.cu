// clone(x), expand(x, shape) and repeat(x, reps). Each tiles x: in every dimension, element i of
// the result is element i modulo x's extent there.

#include <algorithm>
#include <bit>

#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

/// From about here, a result is written at the pace of DRAM.
constexpr int64_t kLargeBytes = 32 * kMiB;

/// With leading ones up to `rank`.
Shape padded(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

struct TilingReference {
  int rank;
  int64_t source[kMaxRank];
  int64_t result[kMaxRank];

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    int64_t from = 0;
    int64_t stride = 1;
    int64_t rest = i;
    for (int d = rank - 1; d >= 0; --d) {
      from += rest % result[d] % source[d] * stride;
      rest /= result[d];
      stride *= source[d];
    }
    io.expect(0, i, io.in(0, from));
  }
};

Problem tiling_problem(DType dtype, const Shape& source, const Shape& result) {
  TilingReference reference{.rank = static_cast<int>(result.size())};
  std::ranges::copy(padded(source, result.size()), reference.source);
  std::ranges::copy(result, reference.result);
  return Problem{.inputs = {{"x", dtype, source}},
                 .outputs = {{"y", dtype, result}},
                 .reference = element_reference(element_count(result), reference)}
      .streaming(0);
}

Problem expand_problem(const Params& params) {
  const Shape& result = params.shape();
  Shape source = result;
  if (params.find("from") != nullptr) {
    source = params.shape("from");
  } else if (!source.empty()) {
    source.front() = 1;
  }
  const auto expands = [](int64_t from, int64_t to) { return from == to || from == 1; };
  if (source.size() > result.size() ||
      !std::ranges::equal(padded(source, result.size()), result, expands)) {
    throw usage_error(warpgauge::to_string(source) + " does not expand to " +
                      warpgauge::to_string(result));
  }
  return tiling_problem(params.dtype(), source, result);
}

Problem repeat_problem(const Params& params) {
  const Shape& reps = params.shape("reps");
  const size_t rank = std::max(reps.size(), params.shape().size());
  if (rank > kMaxRank || std::ranges::any_of(reps, [](int64_t count) { return count < 0; })) {
    throw usage_error("reps has at most 8 counts, and none is negative");
  }
  Shape result = padded(params.shape(), rank);
  std::ranges::transform(result, padded(reps, rank), result.begin(), checked_mul);
  return tiling_problem(params.dtype(), params.shape(), result);
}

/// A dimension of the result, and the step through x that it makes: 0 if it repeats.
struct Axis {
  int64_t extent;
  int64_t stride;
};

/// The fewest axes that give the tiling, from the innermost out. There are at least three.
std::vector<Axis> axes_of(const Shape& source, const Shape& result) {
  std::vector<Axis> axes;
  const auto add = [&](int64_t extent, int64_t stride) {
    if (extent == 1) return;
    if (!axes.empty() && (axes.back().stride == 0) == (stride == 0)) {
      axes.back().extent *= extent;
    } else {
      axes.push_back({extent, stride});
    }
  };
  int64_t stride = 1;
  for (size_t d = result.size(); d-- > 0; stride *= source[d]) {
    add(source[d], stride);
    add(result[d] / source[d], 0);
  }
  while (axes.size() < 3) axes.push_back({1, 0});
  return axes;
}

/// A row is the innermost axis. It is a stretch of x, or with kSplats one element over and over.
template <class T, int kOuterAxes, bool kSplats>
struct Tiling {
  using Element = T;

  const T* x;
  Rows<T> y;
  int last_axis;
  int64_t strides[kOuterAxes];
  Divisor extents[kOuterAxes - 1];

  [[nodiscard]] Access access() const {
    return kSplats ? access_to(y) : with_shifted(access_to(y), Rows<const T>(x, y.stride));
  }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ typename At::Chunk load(At at) const {
    const int last = kOuterAxes == 2 ? 1 : last_axis;
    const T* start = x;
    auto rest = at.row;
    for (int axis = 0; axis < last; ++axis) {
      const auto [quotient, remainder] = extents[axis].divide(rest);
      start += remainder * strides[axis];
      rest = quotient;
    }
    start += rest * strides[last];
    if constexpr (kSplats) {
      return splat<At::kCount>(at.read(reinterpret_cast<const Pack<T, 1>*>(start)));
    } else {
      return at.load_shifted(start);
    }
  }

  template <class At>
  __device__ void store(At at, const typename At::Chunk& chunk) const {
    at.store(y[at.row], chunk);
  }
};

/// Most of its loads hit in L2, so it takes more of them to keep DRAM busy.
template <class T>
struct Repeating : Tiling<T, 2, false> {
  using Deep = void;
};

/// Where rows repeat one after another, a thread reads a chunk once and writes several copies. They
/// are 2^apart_shift rows apart, so that they are aligned alike, and a warp writes narrow rows
/// without gaps.
template <class T>
struct FanOut {
  using Element = T;
  static constexpr int kCopies = 4;

  Rows<const T> x;
  Rows<T> y;
  int64_t copies;
  unsigned apart_shift;
  Divisor batches;  ///< Of kCopies, for each row of x.

  [[nodiscard]] Access access() const { return with_shifted(access_to(y), x); }

  template <class Index>
  [[nodiscard]] __device__ int64_t first_copy(Index batch) const {
    const Index group = batch >> apart_shift << apart_shift;
    return int64_t{group} * kCopies + (batch - group);
  }

  template <class Index>
  [[nodiscard]] __device__ const T* anchor(Index place) const {
    const auto [row, batch] = batches.divide(place);
    return y[row * copies + first_copy(batch)];
  }

  template <class At>
  [[nodiscard]] __device__ typename At::Chunk load(At at) const {
    return at.load_shifted(x[batches.divide(at.row).quotient]);
  }

  template <class At>
  __device__ void store(At at, const typename At::Chunk& chunk) const {
    const auto [row, batch] = batches.divide(at.row);
    unrolled<kCopies>([&](int i) {
      const int64_t copy = first_copy(batch) + (i << apart_shift);
      at.stores = at.stores && copy < copies;
      at.store(y[row * copies + copy], chunk);
    });
  }
};

/// A result of about one wave of threads, from a single row.
bool is_one_wave_of_a_row(const std::vector<Axis>& axes, const Call& call) {
  const int64_t size_bytes = call.outputs[0].size_bytes();
  return axes.size() == 3 && axes[1].extent > 1 && axes[2].extent == 1 && size_bytes > kMiB &&
         size_bytes < 4 * kMiB;
}

/// False if the tiling is of another kind, or so small that more threads do better. A few copies of
/// a large input also do better in the order of the result.
template <class T>
bool launch_fan_out(const std::vector<Axis>& axes, const Call& call) {
  const int64_t width = axes[0].extent;
  const int64_t copies = axes[1].extent;
  const unsigned apart = width % kPerVector<T> == 0 ? 1 : kWarpSize;
  const int64_t batches = ceil_div(copies, int64_t{FanOut<T>::kCopies} * apart) * apart;
  const int64_t size_bytes = call.outputs[0].size_bytes();
  const FanOut<T> fan{{call.inputs[0].as<const T>(), width},
                      {call.outputs[0].as<T>(), width},
                      copies,
                      static_cast<unsigned>(std::countr_zero(apart)),
                      Divisor(batches)};
  const bool has_few = copies < int64_t{16} * apart;
  if (axes.size() > 3 || copies == 1 || size_bytes < 256 * kKiB ||
      is_one_wave_of_a_row(axes, call) ||
      (has_few && (size_bytes > kLargeBytes || fan.access() != Access::aligned))) {
    return false;
  }
  launch_tiles(fan, axes[2].extent * batches, width, call.context);
  return true;
}

template <class T, int kOuterAxes, bool kSplats>
void launch_axes(const std::vector<Axis>& axes, const Call& call) {
  const int64_t width = axes.front().extent;
  const int64_t rows = call.outputs[0].count() / width;
  Tiling<T, kOuterAxes, kSplats> tiling{call.inputs[0].as<const T>(),
                                        {call.outputs[0].as<T>(), rows > 1 ? width : 0},
                                        static_cast<int>(axes.size()) - 2};
  for (int axis = 0; axis <= tiling.last_axis; ++axis) {
    tiling.strides[axis] = axes[axis + 1].stride;
    if (axis < tiling.last_axis) tiling.extents[axis] = Divisor(axes[axis + 1].extent);
  }
  if constexpr (kOuterAxes == 2) {
    if (rows > 1 && call.outputs[0].size_bytes() > kLargeBytes)
      return launch_tiles(Repeating<T>{tiling}, rows, width, call.context);
  }
  launch_tiles(tiling, rows, width, call.context, !kSplats && is_one_wave_of_a_row(axes, call));
}

void launch_tiling(const Call& call) {
  const Tensor& y = call.outputs[0];
  if (y.count() == 0) return;
  const std::vector<Axis> axes = axes_of(padded(call.inputs[0].shape(), y.rank), y.shape());
  with_type_of_size(y.dtype, [&]<class T>(T) {
    if (axes.front().stride == 0) return launch_axes<T, 2 * kMaxRank, true>(axes, call);
    if (launch_fan_out<T>(axes, call)) return;
    axes.size() == 3 ? launch_axes<T, 2, false>(axes, call)
                     : launch_axes<T, 2 * kMaxRank, false>(axes, call);
  });
}

Kernel tiling_kernel(const Params& /*params*/) { return {launch_tiling}; }

const Registration kClone = register_operator({
    .name = "clone",
    .summary = "a copy of x",
    .bytes_formula = "2 n s",
    .flops_formula = "0",
    .problem =
        [](const Params& params) {
          return tiling_problem(params.dtype(), params.shape(), params.shape());
        },
    .kernel = tiling_kernel,
});

const Registration kExpand = register_operator({
    .name = "expand",
    .summary = "x broadcast to the shape, and written out",
    .bytes_formula = "(n + elements of x) s",
    .flops_formula = "0",
    .problem = expand_problem,
    .kernel = tiling_kernel,
    .parameters = {{"from", Shape{},
                    "the shape of x; without it, the result's with a first dimension of 1"}},
});

const Registration kRepeat = register_operator({
    .name = "repeat",
    .summary = "x tiled in each dimension",
    .bytes_formula = "(1 + product of reps) n s",
    .flops_formula = "0",
    .problem = repeat_problem,
    .kernel = tiling_kernel,
    .parameters = {{"reps", Shape{1, 4}, "copies along the last dimensions"}},
});

}  // namespace
}  // namespace warpgauge::op
