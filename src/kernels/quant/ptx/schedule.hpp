#pragma once

// What the blocks of the ptx tier's kernel are to do, and how they share out their memory.

#include <cstdint>
#include <vector>

#include "kernels/quant/ptx/layout.hpp"

namespace warpgauge::quant::ptx {

constexpr int kMultipliers = 16;  ///< Warps.
constexpr int kMostSlots = 12;
/// Between two vectors' partial sums, so that a warp's stores fall in different banks.
constexpr int kPartialStride = kStripRows + 4;

/// One product. Its strips go round the blocks, from where the product before stopped.
struct Job {
  int64_t weights_at;
  int64_t y_at;
  int32_t strips;
  int32_t units;  ///< In a strip.
  int32_t first_block;
  uint32_t waits_for;  ///< The strips of all earlier stages, counted once for each vector.
  Format format;
  uint8_t side;  ///< Stages read their activations from two buffers in turn.
  bool feeds_next_stage;
  bool ends_stage;
};

struct Schedule {
  std::vector<Job> jobs;
  int slots = 0;  ///< For pieces, in shared memory. The partial sums and the jobs follow them.
  int shared_bytes = 0;
};

/// Of two strips: one is summed while the next is written.
constexpr int partial_bytes(int batch) { return 2 * kMultipliers * batch * kPartialStride * 4; }

/// Throws an unsupported error with the rule that the chain breaks.
Schedule make_schedule(const Chain& chain, int blocks, int spare_shared_bytes);

}  // namespace warpgauge::quant::ptx
