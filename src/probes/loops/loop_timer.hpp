#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "measure/probe_context.hpp"
#include "probes/loops/compiled_loops.hpp"

namespace warpgauge::loops {

constexpr const char* kLoadedClock = "loaded_clock_mhz";

/// For the current GPU.
CompiledLoops compile(ProbeContext& context, std::vector<Loop> loops);

/// The first of them that is not ok, or else the first.
Proof worst_of(std::initializer_list<Proof> proofs);

/// Runs one loop on one grid. No two blocks share an SM.
class LoopTimer {
 public:
  struct Placement {
    int blocks = 1;
    int threads = kWarpSize;
    int cluster = 1;
    int setting = 1;
    /// The blocks slow one another unevenly. They then run one lap, so that all start together.
    bool contends = false;
  };

  LoopTimer(ProbeContext& context, const CompiledLoops& loops, size_t index,
            const Placement& placement, std::span<const uint64_t> values);

  /// The cycles that the slowest block takes for one step of all its threads.
  double cycles_per_step();

  /// Samples of cycles_per_step().
  Reading latency();

  /// Samples of the operations for each clock and SM, where a thread's step does `per_thread`.
  Reading throughput(double per_thread);

  /// The same from the long loop alone, whose own instructions then count against it.
  Reading gross_throughput();

  /// As throughput(), with the metric `rate`: the whole grid's, in 10^9 a second. That is by the
  /// wall clock, since the work may pull the SM clock down, to kLoadedClock.
  Reading card_throughput(double per_thread, const char* rate = metric::kOps);

  /// One launch of the long kernel that lasts about this long.
  struct Burst {
    double steps;
    double cycles;
    double time_us;
  };
  Burst burst(double cycles);

  /// What the short kernel leaves in `outputs` after one round.
  std::vector<uint64_t> outputs_of_one_round(size_t count);

 private:
  struct Lap {
    double cycles;
    double time_us;
  };

  Lap one_step();
  Lap run(bool is_long, int rounds, int laps);
  int rounds_for(double cycles);

  ProbeContext& context_;
  Function short_;
  Function long_;
  int steps_;
  int more_steps_;
  int laps_;
  Grid grid_;
  Job job_;
  double cycles_per_round_ = 0;
};

}  // namespace warpgauge::loops
