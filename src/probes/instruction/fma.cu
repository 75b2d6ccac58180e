// The whole card's rate of fused multiply-adds on CUDA cores. Each step adds an input to a chain
// through a factor of 1 that the compiler cannot see, so the result counts the steps that were
// done.

#include "gpu/device/launch.cuh"
#include "gpu/device/pack.cuh"
#include "gpu/device/ptx.cuh"
#include "measure/ceilings.hpp"
#include "measure/check/reference.cuh"
#include "measure/spec/benchmark.hpp"

namespace warpgauge {
namespace {

constexpr int kThreads = 128;
/// So many that the SM which gets one more than the others delays the end by under 1%.
constexpr int64_t kBlocks = 32'768;
/// Independent, so that they hide one another's latency.
constexpr int kChains = 8;
constexpr int kUnroll = 256;

/// Some cards have a sixty-fourth of their fp32 rate in fp64, and fp16 is exact only to 2,048.
int steps_for(DType dtype) {
  return dtype == DType::fp64 ? 512 : dtype == DType::fp16 ? 1024 : 2048;
}

/// The multiply-adds of one instruction.
int lanes_of(DType dtype) { return dtype == DType::int8 ? 4 : dtype == DType::fp16 ? 2 : 1; }

Problem fma_problem(const Params& params) {
  const DType dtype = params.dtype();
  const int64_t count = kBlocks * kThreads;
  const double per_thread = kChains * steps_for(dtype) * lanes_of(dtype);
  const double starts = (dtype == DType::fp16 ? 2 : 1) * kChains * (kChains - 1) / 2.0;
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    io.expect(0, i, per_thread * io.in(0, i) + starts);
  };
  // Whole numbers whose sums stay under 2^24 are exact in fp32.
  const int64_t limit = dtype == DType::int8 ? 128 : dtype == DType::fp16 ? 2 : 1000;
  const DType stored = dtype == DType::fp64 ? dtype : DType::fp32;
  return {.inputs = {{"addends", stored, {count}, {.kind = Fill::Kind::uniform, .limit = limit}}},
          .outputs = {{"sums", stored, {count}}},
          .reference = element_reference(count, reference),
          .cost = {.flops = 2 * per_thread * static_cast<double>(count),
                   .unit = to_string(dtype),
                   .is_integer = !is_floating(dtype)},
          .is_long_running = true};
}

template <class T>
struct Scalars {
  using Stored = T;
  __device__ static T start(T value) { return value; }
  __device__ static T factor(T value) { return value; }
  __device__ static T step(T chain, T one, T addend) { return fma(chain, one, addend); }
  __device__ static T total(T chain) { return chain; }
};

struct Halves {
  using Stored = float;
  __device__ static __half2 start(float value) { return __float2half2_rn(value); }
  /// blockDim.z is 1. If the assembler saw that the halves are equal, it would read one of them
  /// twice, which only one of an H100's two pipes for fp16 can do.
  __device__ static __half2 factor(float value) {
    return __floats2half2_rn(value, value * static_cast<float>(blockDim.z));
  }
  __device__ static __half2 step(const __half2& chain, const __half2& one, const __half2& addend) {
    return __hfma2(chain, one, addend);
  }
  __device__ static float total(const __half2& chain) {
    return __low2float(chain) + __high2float(chain);
  }
};

struct Bytes {
  using Stored = float;
  __device__ static int start(float value) { return static_cast<int>(value); }
  __device__ static int factor(float value) { return start(value) * 0x01010101; }
  __device__ static int step(int chain, int one, int addend) { return __dp4a(addend, one, chain); }
  __device__ static float total(int chain) { return static_cast<float>(chain); }
};

template <class Math, class T = typename Math::Stored>
__global__ void fma_kernel(const T* addends, T* sums, T hidden_one, int steps) {
  const auto one = Math::factor(hidden_one);
  decltype(Math::start(0)) chains[kChains];
  unrolled<kChains>([&](int c) { chains[c] = Math::start(static_cast<T>(c)); });
  wait_for_earlier_kernels();
  const auto addend = Math::factor(addends[thread_in_grid()]);
#pragma unroll 1
  for (int step = 0; step < steps; step += kUnroll) {
    unrolled<kUnroll * kChains>(
        [&](int i) { chains[i % kChains] = Math::step(chains[i % kChains], one, addend); });
  }
  T total = 0;
  unrolled<kChains>([&](int c) { total += Math::total(chains[c]); });
  sums[thread_in_grid()] = total;
}

template <class Math>
Kernel fma_kernel_of(DType dtype) {
  using T = typename Math::Stored;
  return {[dtype](const Call& call) {
    launch(fma_kernel<Math>, {kBlocks, kThreads}, call.context, call.inputs[0].as<const T>(),
           call.outputs[0].as<T>(), T{1}, steps_for(dtype));
  }};
}

Kernel bind_fma(const Params& params) {
  switch (const DType dtype = params.dtype()) {
    case DType::fp64: return fma_kernel_of<Scalars<double>>(dtype);
    case DType::fp16: return fma_kernel_of<Halves>(dtype);
    case DType::int8: return fma_kernel_of<Bytes>(dtype);
    default: return fma_kernel_of<Scalars<float>>(dtype);
  }
}

const Registration kFma({
    .name = kFmaBenchmark,
    .summary = "fused multiply-adds on all CUDA cores: the ceiling for arithmetic",
    .bytes_formula = "0",
    .flops_formula = "2 for each multiply-add",
    .dtypes = {DType::fp32, DType::fp64, DType::fp16, DType::int8},
    .takes_shape = false,
    .sizes = {[](SizeClass, DType) { return std::vector<Params>(1); }},
    .problem = fma_problem,
    .native = {{"cuda", bind_fma}},
    .primary = metric::kFlops,
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge
