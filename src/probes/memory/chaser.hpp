#pragma once

// The host's side of a pointer chase.

#include <string>

#include "measure/probe_context.hpp"
#include "probes/memory/chase.hpp"
#include "probes/probe_kernel.hpp"

namespace warpgauge::memory {

/// By its cache hint: "ca", "cg" or "cs".
const ProbeKernel& chase_kernel(const std::string& hint);

/// Visits `nodes` slots in an order that spreads any stretch of it evenly over them all.
Chain scattered_chain(int64_t nodes, int64_t slot_bytes, int grain_bytes = 0);

/// For one launch on this SM, and a grid that puts a block there.
Pin pin_to(int sm);
Grid pinned_grid(const ProbeContext& context, int threads);

class Chaser {
 public:
  /// Writes the chain into the arena, and leaves none of it in the caches.
  Chaser(ProbeContext& context, const ProbeKernel& kernel, Chain chain);

  /// Cycles for each load of one thread, with the caches as endless laps would leave them.
  double steady_cycles();

  /// The same for loads that each reach a node for the first time since L2 was evicted.
  double first_touch_cycles();

  struct Crowd {
    double cycles;  ///< For each load.
    double time_us;
    double bytes;  ///< That the loads asked for.
  };

  /// Each warp chases a stretch of its own, from cold caches. A single block runs on SM 0.
  Crowd crowd(int64_t blocks, int warps, int64_t steps);

  /// The cycles of a load in each of several launches of one such block. Only the first starts
  /// cold.
  std::vector<double> back_to_back(int launches, int warps, int64_t steps);

 private:
  void evict();
  Chase prepare(Chase chase, int64_t chasers);
  [[nodiscard]] static double checked_cycles(const Chase& chase, int64_t chasers);
  double alone(const Chase& asked);

  ProbeContext& context_;
  const Function& function_;
  Chain chain_;
};

}  // namespace warpgauge::memory
