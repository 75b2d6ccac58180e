// reduce_max(x) and argmax(x) over the last dimension. NaN wins, and argmax gives the first.

#include "kernels/op/operator.hpp"
#include "kernels/op/order.cuh"
#include "kernels/op/reduction.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

Problem maximum_problem(const Params& params, bool gives_index) {
  const Shape& shape = row_shape(params);
  const int64_t width = shape.back();
  if (width == 0) throw usage_error("an empty row has no maximum");
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    double mine = -HUGE_VAL;
    double place = HUGE_VAL;
    for (int64_t i = team.first(); i < width; i += team.step()) {
      if (const double value = io.in(0, row * width + i); value > mine) {
        mine = value;
        place = static_cast<double>(i);
      }
    }
    const double largest = team.max(mine);
    place = team.min(mine == largest ? place : HUGE_VAL);
    if (team.leads()) io.expect(0, row, gives_index ? place : largest);
  };
  // All are negative, so that a maximum which starts from 0 is wrong.
  const Fill values{.offset = -4, .reduced_width = width};
  return Problem{
      .inputs = {{"x", params.dtype(), shape, values, Layout::strided_rows}},
      .outputs = {{"y", gives_index ? DType::int64 : params.dtype(), without_width(shape)}},
      .reference = row_reference(row_count(shape), width, reference)}
      .streaming(flops(shape, 1));
}

struct Largest {
  float value = -INFINITY;

  __device__ void merge(const Largest& other) { value = max_or_nan(value, other.value); }
  [[nodiscard]] __device__ Largest across(int lanes) const {
    return {max_of_lanes(value + 0.0F, lanes)};
  }
};

template <class T>
struct RowMax : Reduction<T> {
  using Acc = Largest;

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const typename At::Chunk& chunk) const {
    acc.merge({largest_in(chunk)});
  }

  __device__ void emit(int64_t row, const Acc& acc) const {
    this->y[row] = static_cast<T>(acc.value);
  }
};

/// The index is inverted, so that the best is the largest in all three words.
struct FirstLargest {
  uint32_t key = 0;
  uint32_t high = 0;
  uint32_t low = 0;

  [[nodiscard]] __device__ uint64_t inverted_index() const { return uint64_t{high} << 32U | low; }

  __device__ void merge(const FirstLargest& other) {
    if (other.key > key || (other.key == key && other.inverted_index() > inverted_index()))
      *this = other;
  }

  [[nodiscard]] __device__ FirstLargest across(int lanes) const {
    FirstLargest best;
    best.key = max_of_lanes(key, lanes);
    best.high = max_of_lanes(key == best.key ? high : 0, lanes);
    best.low = max_of_lanes(key == best.key && high == best.high ? low : 0, lanes);
    return best;
  }
};

template <class T>
struct RowArgmax : Reduction<T, int64_t> {
  using Acc = FirstLargest;

  /// A chunk of 16-bit values is folded about as cheaply as it is ranked.
  template <int kCount>
    requires(sizeof(T) == 4)
  [[nodiscard]] __device__ uint32_t rank(const Pack<T, kCount>& chunk) const {
    return key_of(largest_in(chunk));
  }

  template <class At>
  __device__ void fold(Acc& acc, At at, const typename At::Chunk& chunk) const {
    const float largest = largest_in(chunk);
    const uint64_t inverted = ~(static_cast<uint64_t>(at.column) + place_of_largest(chunk));
    acc.merge(
        {key_of(largest), static_cast<uint32_t>(inverted >> 32U), static_cast<uint32_t>(inverted)});
  }

  __device__ void emit(int64_t row, const Acc& acc) const {
    this->y[row] = static_cast<int64_t>(~acc.inverted_index());
  }
};

const Registration kReduceMax = register_operator({
    .name = "reduce_max",
    .summary = "the maximum of each row",
    .bytes_formula = "(n + n / w) s",
    .flops_formula = "n",
    .problem = [](const Params& params) { return maximum_problem(params, false); },
    .kernel = [](const Params& params) { return reduction_kernel<RowMax>(params.shape()); },
});

const Registration kArgmax = register_operator({
    .name = "argmax",
    .summary = "the index of each row's first maximum",
    .bytes_formula = "n s + 8 n / w",
    .flops_formula = "n",
    .problem = [](const Params& params) { return maximum_problem(params, true); },
    .kernel = [](const Params& params) { return reduction_kernel<RowArgmax>(params.shape()); },
    .shapes = {.widths = {kReferenceVocabulary}, .by_model = {logits}},
});

}  // namespace
}  // namespace warpgauge::op
