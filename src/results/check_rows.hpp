#pragma once

// The verdict of a health check, as a results file holds it.

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <utility>

#include "core/checkup.hpp"

namespace warpgauge::health {

/// Whether the run is of `warpgauge check`.
bool is_check(const RunInfo& run);

/// The row of type "check" in a results file. `host_gpus` is how many GPUs of the host the launch
/// should cover, or 0 if that is not known.
std::string verdict_row(const Checkup& checkup, size_t host_gpus = 0);

/// The grade in such a row, and why if it is no pass. Throws a usage error if it has none.
std::pair<Grade, std::string> read_verdict(const nlohmann::ordered_json& row);

/// An array of such rows.
std::string verdicts_json(std::span<const Checkup> checkups);

}  // namespace warpgauge::health
