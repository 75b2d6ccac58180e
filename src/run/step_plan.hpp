#pragma once

// What `warpgauge step` measures: each kernel of a model's steps, and the steps whole.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/step/step.hpp"
#include "run/plan.hpp"
#include "run/step_selection.hpp"

namespace warpgauge {

struct PlannedStep {
  StepInfo info;
  std::vector<step::Part> parts;
  std::optional<step::Step> whole;  ///< None if the model has something that is left out.
};

struct PlannedSteps {
  std::vector<PlannedStep> steps;
  std::vector<std::string> notes;
};

/// Needs no GPU. A usage error names the option.
PlannedSteps plan_steps(const StepSelection& asked);

/// Each distinct case once, for a card with that much memory, or 0 for one that holds any model.
/// Of `measuring`, it reads the implementations and the settings.
Plan make_step_plan(const PlannedSteps& planned, const Selection& measuring, int64_t memory_bytes);

}  // namespace warpgauge
