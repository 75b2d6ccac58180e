#pragma once

#include <string>

#include "core/result.hpp"

namespace warpgauge {

/// Adds to `into` what a user names as RESULTS: a results file, a folder, a CSV report, or a
/// built-in reference.
void load_results(const std::string& source, ResultSet& into);

}  // namespace warpgauge
