#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/health_rows.hpp"
#include "core/rank.hpp"
#include "run/device_choice.hpp"
#include "run/plan.hpp"

namespace warpgauge {

struct SweepOptions {
  Gpu gpu;
  std::filesystem::path folder;
  bool resume = false;
  std::optional<Rank> rank;  ///< With one, the folder is this process's own, and is not locked.
  double timeout_s = 300;
  RunInfo run;  ///< Its command and software. The sweep fills in the rest.
  std::vector<std::string> native_worker;
  std::vector<std::string> python_worker;  ///< Empty if there is no Python with PyTorch.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  /// `doing` is the case about to be measured, or the stage.
  std::function<void(const std::string& doing, size_t done, size_t total)> on_progress =
      [](const std::string&, size_t, size_t) {};
};

/// Measures the ceilings and then the plan on one GPU, and appends each case's rows to the folder's
/// results. `outcome` gathers them, with those of the plan that a resumed run already had, so it
/// holds what was finished even if this throws.
void run_sweep(const Plan& plan, const SweepOptions& options, ResultSet& outcome);

}  // namespace warpgauge
