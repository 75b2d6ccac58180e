#pragma once

// A case of quant/mmvq as jobs of the persistent kernel. A job's `at` is where its result starts in
// the output, in strips. A stage's activations have its number as their tag, counted from 1.

#include "kernels/quant/chain.hpp"
#include "kernels/quant/ptx/schedule.hpp"

namespace warpgauge::quant::ptx {

/// The product that feeds the next stage comes last, and its strips wait for those of the others.
/// So a stage starts only when all of the one before is done.
enum ChainRole : uint8_t {
  kEnds,
  kSignals,  ///< Its signals follow `count` others of the stage.
  kFeeds,    ///< It waits for `count` signals.
};

/// The exchange has two buffers of activations, which the stages read in turn, and then signals.
struct ChainSchedule : Schedule {
  int32_t buffer_packets = 0;
};

/// Throws an unsupported error with the rule that the chain breaks.
ChainSchedule make_schedule(const Chain& chain, int blocks);

}  // namespace warpgauge::quant::ptx
