#pragma once

// A model's step in words.

#include <cstdint>
#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/steps.hpp"

namespace warpgauge::report {

/// "Qwen3-8B: decode".
std::string step_title(const StepInfo& step);

/// "bf16 weights, one of 2 ranks".
std::string describe_setup(const StepInfo& step);

/// "batch 1, context 1,024".
std::string describe_sizes(const StepInfo& step);

/// "context", or for a prefill "tokens".
std::string length_title(const StepInfo& step);

std::string part_label(const StepPart& part);

/// "17.5 GB".
std::string format_memory(int64_t size_bytes);

/// What holds for every step of a sweep: what is left out, and that floors are not measurements.
std::vector<Paragraph> caveats_of(const StepTable& step);

/// Why a total is missing or extrapolated, for one step.
std::vector<Paragraph> gaps_of(const StepTable& step);

/// The same in a few words, and whether it fits in `memory_bytes`, which may be 0 for unknown.
Cell brief_gaps_of(const StepTable& step, int64_t memory_bytes);

/// Its memory, and the kernels with the most to gain.
Facts facts_of(const StepTable& step, int64_t memory_bytes);

}  // namespace warpgauge::report
