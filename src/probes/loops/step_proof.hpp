#pragma once

// What one step of a loop became, from the difference between its long and its short kernel.

#include <string_view>

#include "gpu/host/sass.hpp"
#include "measure/probe_context.hpp"

namespace warpgauge::loops {

struct StepProof : Proof {
  double instructions = 0;  ///< In one step, without those of a routine that it calls.
  /// Below 1 if the short loop has strays that the long one lacks, which hide that much of a step.
  double visible_share = 1;
  bool calls = false;
  bool is_paired = false;  ///< `sass` and `instructions` are then of two steps.
};

/// `expected` gives the exact opcodes of a step, such as "FFMA" or "2 HMMA, 4 FADD"; it may have
/// others too. "*" asks only that steps do not merge. "HMMA; 90: CALL" changes from sm_90 on.
StepProof prove_step(sass::Code short_kernel, sass::Code long_kernel, int more_steps,
                     std::string_view expected, int capability);

}  // namespace warpgauge::loops
