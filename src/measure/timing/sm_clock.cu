#include "measure/timing/sm_clock.hpp"

#include <array>

#include "core/statistics.hpp"
#include "gpu/device/launch.cuh"

namespace warpgauge {
namespace {

__global__ void spin_kernel(int64_t cycles) {
  const int64_t start = clock64();
  while (clock64() - start < cycles) {
  }
}

}  // namespace

void spin(cudaStream_t stream, int64_t cycles) {
  launch_in_order(spin_kernel, {1, 1}, stream, cycles);
}

// The difference of two spins leaves out the launch and the events.
double measure_clock_mhz(Rig& rig) {
  constexpr int64_t kShortCycles = 100'000;
  constexpr int64_t kMoreCycles = 2'000'000;
  const auto time_us = [&](int64_t cycles) {
    return rig.time_us([&] { spin(rig.stream.get(), cycles); });
  };
  spin(rig.stream.get(), kShortCycles);
  std::array<double, 3> clocks_mhz{};
  for (double& clock_mhz : clocks_mhz)
    clock_mhz = kMoreCycles / (time_us(kShortCycles + kMoreCycles) - time_us(kShortCycles));
  return estimate(clocks_mhz).median;
}

}  // namespace warpgauge
