#pragma once

// What the commands that measure a plan share: choosing GPUs, the sweep, and its report.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "core/rank.hpp"
#include "results/references.hpp"
#include "run/device_choice.hpp"
#include "run/plan.hpp"

namespace warpgauge::cli {

struct Campaign {
  /// For a dry run, and to know whether Python is needed.
  const Plan& plan;
  /// For the terminal. With none, nothing is printed there.
  std::function<std::string(const ResultSet&, const Beside&)> tables;
  /// If set, it gives what one card measures in place of `plan`.
  std::function<Plan(const DeviceInfo&)> plan_for;
  /// Takes each folder of results, once it is complete.
  std::function<void(const std::filesystem::path&)> on_finish = [](const auto&) {};
  bool can_resume = true;
};

std::vector<Gpu> gpus_for(const RunOptions& options, const std::optional<Rank>& rank);

/// Returns the exit code.
int measure(const RunOptions& options, const Campaign& campaign);

}  // namespace warpgauge::cli
