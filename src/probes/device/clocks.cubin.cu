// Kernels that read the timers, load the card, and say where they ran.

#include "probes/device/clocks.hpp"
#include "probes/probe.cuh"

namespace warpgauge::device {
namespace {

__device__ uint64_t read_clock() {
  uint32_t cycles = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles));
  return cycles;
}

template <bool kWaits, class Read>
__device__ void read_timer(const TimerJob& job, const Read& read) {
  __shared__ uint64_t ticks[kTimerTicks];
  const auto next_value = [&](uint64_t before) {
    uint64_t value = 0;
#pragma unroll 1
    do {
      value = read();
    } while (static_cast<uint32_t>(value) == static_cast<uint32_t>(before));
    return value;
  };
  uint64_t last = threadIdx.x;
#pragma unroll 1
  for (int lap = 0; lap < job.laps; ++lap) {
    uint64_t values[kTimerReads];
    const int64_t start = read_cycles();
    unrolled<kTimerReads>([&](int i) { values[i] = read(); });
    const int64_t cycles = read_cycles() - start;
    // A reading that nothing uses is dropped.
    unrolled<kTimerReads>([&](int i) { last = last * 3 + values[i]; });
    job.readings->cycles = cycles;
    job.readings->mixed = last;
  }
#pragma unroll 1
  for (int tick = 0; tick < kTimerTicks; ++tick) {
    const uint64_t before = next_value(read());
    // Waits of many lengths, so that a cycle counter's steps share no factor but its own.
    if constexpr (kWaits) {
#pragma unroll 1
      for (int wait = 0; wait < tick % 8; ++wait) asm volatile("pmevent 0;");
    }
    ticks[tick] = next_value(before) - before;
  }
  for (int tick = 0; tick < kTimerTicks; ++tick) job.readings->ticks[tick] = ticks[tick];
}

}  // namespace

WG_PROBE_KERNEL timer_clock(const TimerJob job) { read_timer<true>(job, read_clock); }
WG_PROBE_KERNEL timer_clock64(const TimerJob job) { read_timer<true>(job, read_cycles); }
WG_PROBE_KERNEL timer_globaltimer(const TimerJob job) { read_timer<false>(job, global_time_ns); }

/// x becomes x^2 - 1.9, which stays bounded and never settles, so the bits keep changing.
WG_PROBE_KERNEL load_cores(const LoadJob job) {
  constexpr int kChains = 8;
  float chains[kChains];
  unrolled<kChains>(
      [&](int c) { chains[c] = static_cast<float>(threadIdx.x * kChains + c) / 16'384; });
  const int64_t start = read_cycles();
  int left = job.rounds;
#pragma unroll 1
  do {
    unrolled<kLoadUnroll>([&](int i) {
      chains[i % kChains] = fmaf(chains[i % kChains], chains[i % kChains], -1.9F);
    });
  } while (--left > 0);
  float total = 0;
  unrolled<kChains>([&](int c) { total += chains[c]; });
  const bool is_bounded = __syncthreads_and(fabsf(total) <= 2 * kChains ? 1 : 0) != 0;
  const int64_t cycles = read_cycles() - start;
  if (threadIdx.x == 0 && is_bounded) job.cycles[blockIdx.x] = cycles;
}

/// Clusters stay for different times, so that later ones find other SMs free.
WG_PROBE_KERNEL find_placement(const PlacementJob job) {
  job.sms[blockIdx.x] = static_cast<int>(sm_id());
  const int64_t until = read_cycles() + (blockIdx.x * 0x9e3779b1U >> 18U);
  while (read_cycles() < until) {
  }
}

}  // namespace warpgauge::device
