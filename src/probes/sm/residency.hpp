#pragma once

// The arguments of the kernels in residency.cubin.cu.

#include <cstdint>

namespace warpgauge::sm {

/// What each thread of a spilling kernel keeps alive.
constexpr int kLiveValues = 96;

struct Pressure {
  int rounds = 0;
  float step = 0;            ///< Added to each value in each round.
  int* residents = nullptr;  ///< For each SM, the blocks that are on it now.
  int64_t* results =
      nullptr;  ///< For each block: those that it found there, or its cycles. 0 if a sum is wrong.
};

}  // namespace warpgauge::sm

/// The limits on registers that kernels are built with.
#define WG_OCCUPANCY_LIMITS(each) \
  each(32) each(40) each(48) each(64) each(80) each(96) each(128) each(168) each(255)
#define WG_SPILL_LIMITS(each) each(32) each(48) each(64) each(80) each(96) each(104) each(128)
