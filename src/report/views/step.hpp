#pragma once

// What `warpgauge step` shows.

#include <string>
#include <vector>

#include "core/device_info.hpp"
#include "report/document/document.hpp"
#include "results/steps.hpp"

namespace warpgauge::report {

/// For a terminal: the steps that a run measured, and any of its rows that failed.
Document compose_step_screen(const ResultSet& results);

/// Steps that were not measured, under the ceilings of `device`.
Document compose_limits(const std::vector<StepTable>& steps, const DeviceInfo& device,
                        bool is_page);

/// The same for programs: the JSON report's `steps`, and the device.
std::string write_limits_json(const std::vector<StepTable>& steps, const DeviceInfo& device);

}  // namespace warpgauge::report
