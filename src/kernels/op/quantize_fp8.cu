// quantize_fp8(x) = e4m3 values and a scale for each 128 of a row: the activations that a
// block-scaled GEMM takes. The arithmetic is that of DeepGEMM's per_token_cast_to_fp8.

#include "kernels/op/quantize_fp8.hpp"

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "gpu/device/reduce.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

constexpr int kBlock = 128;
constexpr float kLeastAmax = 1e-4F;
constexpr float kLargestFp8 = 448;
/// The threads that share a block of values. Each has 32 bytes or more in flight.
constexpr int kLanes = 8;
constexpr int kMostThreads = 256;

Problem quantize_problem(const Params& params) {
  const Shape& shape = row_shape(params);
  const int64_t width = shape.back();
  const int64_t across = ceil_div(width, kBlock);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t block) {
    const int64_t row_start = block / across * width;
    const int64_t first = row_start + block % across * kBlock;
    const int64_t end = first + kBlock < row_start + width ? first + kBlock : row_start + width;
    double amax = kLeastAmax;
    for (int64_t i = first; i < end; ++i) amax = fmax(amax, fabs(io.in(0, i)));
    const double scale = amax / kLargestFp8;
    io.expect(1, block, scale);
    for (int64_t i = first; i < end; ++i) {
      // Within a few steps of fp32 from a tie, a quotient may round either way.
      constexpr double kSlack = 0x1p-20;
      const double quotient = io.in(0, i) / scale;
      const float less = round_to(DType::fp8, static_cast<float>(quotient * (1 - kSlack)));
      const float more = round_to(DType::fp8, static_cast<float>(quotient * (1 + kSlack)));
      io.expect(0, i, io.out(0, i) == less ? less : more);
    }
  };
  const Shape blocks = with_width(shape, across);
  return Problem{
      .inputs = {{"x", params.dtype(), shape, {.reduced_width = width}, Layout::strided_rows}},
      .outputs = {{"y", DType::fp8, shape}, {"scales", DType::fp32, blocks, {.roundings = 2}}},
      .reference = element_reference(element_count(blocks), reference)}
      .streaming(flops(shape, 2));
}

template <class T, int kCount>
__device__ __forceinline__ Pack<uint8_t, kCount> to_fp8(const Pack<T, kCount>& x, float factor) {
  Pack<uint8_t, kCount> y{};
  unrolled<(kCount + 1) / 2>([&](int i) {
    const float2 pair{x[2 * i] * factor, x[kCount > 1 ? 2 * i + 1 : 0] * factor};
    y.words[i / 2] |= uint32_t{__nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, __NV_E4M3)}
                      << (i % 2 * 16);
  });
  return y;
}

/// A thread moves kCount elements at a time: a vector, or one where the rows are not aligned.
template <class T, int kCount>
__global__ void __launch_bounds__(kMostThreads)
    quantize_kernel(const __grid_constant__ QuantizeFp8 job, const Divisor across) {
  constexpr int64_t kStep = int64_t{kLanes} * kCount;
  constexpr int kChunks = kBlock / kStep;
  Prologue prologue;
  const int64_t block = thread_in_grid() / kLanes;
  const int64_t lane = threadIdx.x % kLanes;
  const auto [row, place] = across.divide(block);
  const int64_t column = place * kBlock + lane * kCount;
  const int64_t left = row < job.rows ? job.width - column : 0;
  const T* x = static_cast<const T*>(job.x) + row * job.x_stride + column;
  uint8_t* y = static_cast<uint8_t*>(job.y) + row * job.width + column;
  prologue.fetch(job);
  prologue.needs(x);
  prologue.needs(y);
  prologue.wait();

  Pack<T, kCount> chunks[kChunks]{};
  unrolled<kChunks>([&](int c) {
    if (c * kStep < left) chunks[c] = load_pack<kCount>(x + c * kStep);
  });
  // As bits, a NaN is the largest magnitude, so it reaches the scale.
  uint32_t amax = __float_as_uint(kLeastAmax);
  unrolled<kChunks * kCount>(
      [&](int i) { amax = max(amax, __float_as_uint(fabsf(chunks[i / kCount][i % kCount]))); });
  const float scale = __uint_as_float(max_of_lanes(amax, kLanes)) / kLargestFp8;
  const float factor = 1 / scale;
  if (lane == 0 && left > 0) job.scales[block] = scale;
  unrolled<kChunks>([&](int c) {
    using Bits = BitsOf<Pack<uint8_t, kCount>>;
    const auto bits = cuda::std::bit_cast<Bits>(to_fp8(chunks[c], factor));
    if (c * kStep < left) *reinterpret_cast<Bits*>(y + c * kStep) = bits;
  });
}

void launch_call(const Call& call) {
  const Tensor& x = call.inputs[0];
  launch_quantize_fp8({x.dtype, x.rows(), x.width(), x.data, call.outputs[0].data,
                       call.outputs[1].as<float>(), x.row_stride()},
                      call.context);
}

const Registration kQuantizeFp8 = register_operator({
    .name = "quantize_fp8",
    .summary = "e4m3 values, with a scale for each 128 of a row",
    .bytes_formula = "n (s + 1) + 4 n / 128",
    .flops_formula = "2 n",
    .problem = quantize_problem,
    .kernel = [](const Params&) { return Kernel{launch_call}; },
});

}  // namespace

void launch_quantize_fp8(const QuantizeFp8& job, const LaunchContext& context) {
  const int64_t across = ceil_div(job.width, kBlock);
  with_float_type(job.dtype, [&]<class T>(T) {
    constexpr int kCount = kPerVector<T>;
    const bool is_aligned = is_vector_aligned(job.x) && is_vector_aligned(job.y) &&
                            job.width % kCount == 0 && job.x_stride % kCount == 0;
    const int64_t lanes = job.rows * across * kLanes;
    // Small blocks spread a small case better, and large ones start sooner.
    const unsigned threads =
        lanes > int64_t{2048} * current_gpu().sms ? kMostThreads : kMostThreads / 2;
    launch(is_aligned ? quantize_kernel<T, kCount> : quantize_kernel<T, 1>,
           {ceil_div(lanes, threads), threads}, context, job, Divisor(across));
  });
}

}  // namespace warpgauge::op
