// The whole card's rate of fused multiply-adds on CUDA cores. Each step adds an input to a chain
// through a factor of 1 that the compiler cannot see, so the result counts the steps that were
// done.

#include "gpu/launch.cuh"
#include "gpu/pack.cuh"
#include "gpu/ptx.cuh"
#include "measure/benchmark.hpp"
#include "measure/ceilings.hpp"
#include "measure/reference.cuh"

namespace warpgauge {
namespace {

constexpr int kThreads = 128;
/// So many that the SM which gets one more than the others delays the end by under 1%.
constexpr int64_t kBlocks = 32'768;
/// Independent, so that they hide one another's latency.
constexpr int kChains = 8;
constexpr int kUnroll = 256;

/// Some cards have a sixty-fourth of their fp32 rate in fp64.
int steps_for(DType dtype) { return dtype == DType::fp64 ? 512 : 2048; }

Problem fma_problem(const Params& params) {
  const DType dtype = params.dtype();
  const int64_t count = kBlocks * kThreads;
  const double per_thread = kChains * steps_for(dtype);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    io.expect(0, i, per_thread * io.in(0, i) + kChains * (kChains - 1) / 2.0);
  };
  // Whole numbers whose sums stay under 2^24 are exact in fp32.
  return {.inputs = {{"addends", dtype, {count}, {.kind = Fill::Kind::uniform, .limit = 1000}}},
          .outputs = {{"sums", dtype, {count}}},
          .reference = element_reference(count, reference),
          .cost = {.flops = 2 * per_thread * static_cast<double>(count), .unit = to_string(dtype)},
          .is_long_running = true};
}

template <class T>
__global__ void fma_kernel(const T* addends, T* sums, T one, int steps) {
  T chains[kChains];
  unrolled<kChains>([&](int c) { chains[c] = static_cast<T>(c); });
  wait_for_earlier_kernels();
  const T addend = addends[thread_in_grid()];
#pragma unroll 1
  for (int step = 0; step < steps; step += kUnroll) {
    unrolled<kUnroll * kChains>(
        [&](int i) { chains[i % kChains] = fma(chains[i % kChains], one, addend); });
  }
  T total = 0;
  unrolled<kChains>([&](int c) { total += chains[c]; });
  sums[thread_in_grid()] = total;
}

void launch_fma(const Call& call) {
  const DType dtype = call.inputs[0].dtype;
  const auto run = [&]<class T>(T one) {
    launch(fma_kernel<T>, {kBlocks, kThreads}, call.context, call.inputs[0].as<const T>(),
           call.outputs[0].as<T>(), one, steps_for(dtype));
  };
  dtype == DType::fp64 ? run(1.0) : run(1.0F);
}

const Registration kFma({
    .name = kFmaBenchmark,
    .summary = "fused multiply-adds on all CUDA cores: the ceiling for arithmetic",
    .bytes_formula = "0",
    .flops_formula = "2 for each multiply-add",
    .dtypes = {DType::fp32, DType::fp64},
    .takes_shape = false,
    .sizes = {[](SizeClass, DType) { return std::vector<Params>(1); }},
    .problem = fma_problem,
    .native = {{"cuda", [](const Params&) { return Kernel{launch_fma}; }}},
    .primary = metric::kFlops,
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge
