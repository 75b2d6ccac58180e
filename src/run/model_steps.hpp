#pragma once

// --tokens, --batch and --context, which say what a model works on.

#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge {

/// As typed.
struct StepOptions {
  std::vector<std::string> tokens;
  std::vector<std::string> batches;
  std::vector<std::string> contexts;

  bool operator==(const StepOptions&) const = default;
};

/// Every combination. A usage error names the option.
std::vector<ModelStep> parse_steps(const StepOptions& given);

/// Throws a usage error if any of the options is given.
void refuse_steps_without_model(const StepOptions& given);

/// Throws a usage error for --batch or --context, if it changes no case of these benchmarks.
void refuse_idle_steps(const StepOptions& given, const std::vector<const Benchmark*>& benchmarks,
                       const std::vector<Model>& models);

}  // namespace warpgauge
