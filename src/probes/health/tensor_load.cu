#include "probes/health/tensor_load.hpp"

#include <mma.h>

#include "gpu/device/launch.cuh"
#include "gpu/device/tma.cuh"
#include "gpu/device/wgmma.cuh"
#include "measure/inputs/generator.cuh"
#include "probes/probe.cuh"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::health {
namespace {

constexpr int kStep = 16;
constexpr int kGroups = 2;  ///< With wgmma each computes all of it, while the other takes a digest.
constexpr int kPortableTile = 32;
constexpr int kPortableThreads = kM * kN / (kPortableTile * kPortableTile) * kWarpSize;

struct Job {
  int rounds;
  int spoiled_sm;
  float zero;  ///< The compiler cannot know it, and so cannot share work between rounds.
  SmReport* reports;
  float* sums;
};

/// From -1 to 1, with every bit of the mantissa in use: small whole numbers draw less power.
WG_HOST_DEVICE inline __half operand(int row, int k) {
  const auto draw = static_cast<int16_t>(random_bits(1, row * kK + k));
  return __float2half(static_cast<float>(draw) / 32768);
}

__device__ __half* load_operands(const Job& job, bool is_swizzled) {
  extern __shared__ __align__(wgmma::kAtomBytes) __half memory[];
  for (int i = threadIdx.x; i < (kM + kN) * kK; i += blockDim.x) {
    const int row = i / kK;
    const unsigned spoil = i == 0 && static_cast<int>(sm_id()) == job.spoiled_sm ? 1 : 0;
    memory[is_swizzled ? i ^ (row % 8 * 8) : i] =
        __ushort_as_half(__half_as_ushort(operand(row, i % kK)) ^ spoil);
  }
  fence_proxy_async();
  __syncthreads();
  return memory;
}

/// Calls `round(number, take)`, which passes each of its sums to `take`.
template <class Round>
__device__ __forceinline__ void run_rounds(const Job& job, void* spare, const Round& round) {
  const uint64_t start_ns = global_time_ns();
  const int64_t start_cycles = read_cycles();
  uint32_t digest = 0;
#pragma unroll 1
  for (int number = 0; number < job.rounds; ++number) {
    // Each step is one to one, so a single wrong sum always changes the digest.
    round(number, [&](float sum) { digest = (digest ^ __float_as_uint(sum)) * 0x9e3779b1U; });
  }
  auto* total = static_cast<unsigned long long*>(spare);
  __syncthreads();
  if (threadIdx.x == 0) *total = 0;
  __syncthreads();
  atomicAdd(total, random_bits(threadIdx.x, digest));
  __syncthreads();
  if (threadIdx.x > 0) return;
  job.reports[blockIdx.x] = {*total, static_cast<int64_t>(global_time_ns() - start_ns),
                             read_cycles() - start_cycles, sm_id()};
}

__global__ void __launch_bounds__(kGroups* wgmma::kThreads) wgmma_kernel(const Job job) {
  __half* operands = load_operands(job, true);
  const uint64_t a = wgmma::describe(shared_address(operands), 0);
  const uint64_t b = wgmma::describe(shared_address(operands + kM * kK), 0);
  float sums[kN / 2] = {};
  run_rounds(job, operands, [&](int /*number*/, const auto& take) {
#pragma unroll 1
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      wgmma::begin_group();
      unrolled<kK / kStep>([&](int step) {
        const int on = step * wgmma::kStepBytes / 16;
        wgmma::multiply<__half, false, false>(sums, a + on, b + on, repeat + step > 0);
      });
      wgmma::end_group();
      wgmma::wait_for_groups<1>();
    }
    wgmma::wait_for_groups<0>();
    wgmma::pin(sums);
    unrolled<kN / 2>([&](int i) { take(sums[i]); });
  });
  if (blockIdx.x > 0 || threadIdx.x >= wgmma::kThreads) return;
  const int lane = threadIdx.x % kWarpSize;
  const int row = threadIdx.x / kWarpSize * 16 + lane / 4;
  unrolled<kN / 2>([&](int i) {
    job.sums[(row + i % 4 / 2 * 8) * kN + i / 4 * 8 + lane % 4 * 2 + i % 2] = sums[i];
  });
}

__global__ void __launch_bounds__(kPortableThreads) portable_kernel(const Job job) {
  namespace wmma = nvcuda::wmma;
  __half* operands = load_operands(job, false);
  const int warp = threadIdx.x / kWarpSize;
  const int row = warp % (kM / kPortableTile) * kPortableTile;
  const int column = warp / (kM / kPortableTile) * kPortableTile;
  wmma::fragment<wmma::matrix_a, kStep, kStep, kStep, __half, wmma::row_major> a[2][kK / kStep];
  wmma::fragment<wmma::matrix_b, kStep, kStep, kStep, __half, wmma::col_major> b[2][kK / kStep];
  wmma::fragment<wmma::accumulator, kStep, kStep, kStep, float> sums[4];
  unrolled<2 * kK / kStep>([&](int i) {
    const __half* corner = operands + i % 2 * kStep * kK + i / 2 * kStep;
    wmma::load_matrix_sync(a[i % 2][i / 2], corner + row * kK, kK);
    wmma::load_matrix_sync(b[i % 2][i / 2], corner + (kM + column) * kK, kK);
  });
  run_rounds(job, operands, [&](int number, const auto& take) {
    unrolled<4>([&](int i) { wmma::fill_fragment(sums[i], job.zero * number); });
#pragma unroll 1
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      unrolled<4 * kK / kStep>([&](int i) {
        wmma::mma_sync(sums[i % 4], a[i % 2][i / 4], b[i % 4 / 2][i / 4], sums[i % 4]);
      });
    }
    unrolled<4>([&](int i) {
      for (const float sum : sums[i].x) take(sum);
    });
  });
  if (blockIdx.x > 0) return;
  unrolled<4>([&](int i) {
    wmma::store_matrix_sync(job.sums + (row + i % 2 * kStep) * kN + column + i / 2 * kStep, sums[i],
                            kN, wmma::mem_row_major);
  });
}

}  // namespace

TensorLoad::TensorLoad(bool is_portable)
    : uses_wgmma_(current_gpu().has_wgmma && !is_portable),
      sms_(current_gpu().sms),
      reports_(sms_ * int64_t{sizeof(SmReport)}),
      sums_(int64_t{sizeof(float)} * kM * kN) {}

void TensorLoad::launch(cudaStream_t stream, int rounds, int spoiled_sm) const {
  // With all the shared memory that a block may have, no SM takes two.
  const Grid grid{.blocks = sms_,
                  .threads = uses_wgmma_ ? kGroups * wgmma::kThreads : kPortableThreads,
                  .shared_bytes = current_gpu().shared_bytes};
  launch_in_order(uses_wgmma_ ? wgmma_kernel : portable_kernel, grid, stream,
                  Job{rounds, spoiled_sm, 0, reinterpret_cast<SmReport*>(reports_.data()),
                      reinterpret_cast<float*>(sums_.data())});
}

double TensorLoad::flops_per_round() const {
  return 2.0 * kM * kN * kK * kRepeats * (uses_wgmma_ ? kGroups : 1) * sms_;
}

std::span<const SmReport> TensorLoad::reports() const {
  return {reinterpret_cast<const SmReport*>(reports_.data()), static_cast<size_t>(sms_)};
}

double operand_value(int row, int k) { return __half2float(operand(row, k)); }

}  // namespace warpgauge::health
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
