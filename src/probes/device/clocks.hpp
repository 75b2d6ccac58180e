#pragma once

// The arguments of the kernels in clocks.cubin.cu.

#include <cstdint>

namespace warpgauge::device {

constexpr int kTimerReads = 32;
constexpr int kTimerTicks = 64;
constexpr int kLoadUnroll = 256;

struct TimerReadings {
  int64_t cycles;               ///< Of kTimerReads readings in a row, and one of the clock.
  uint64_t mixed;               ///< Those readings.
  uint64_t ticks[kTimerTicks];  ///< From a value that has just changed to the next one seen.
};

struct TimerJob {
  int laps = 0;  ///< Only the last counts.
  TimerReadings* readings = nullptr;
};

struct LoadJob {
  int rounds = 0;
  int64_t* cycles = nullptr;  ///< For each block.
};

struct PlacementJob {
  int* sms = nullptr;  ///< For each block.
};

}  // namespace warpgauge::device
