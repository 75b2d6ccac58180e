#pragma once

#include <filesystem>
#include <string>

#include "core/result.hpp"

namespace warpgauge {

/// As read_results(), with a warning for each health check that was no pass.
void load_files(const std::filesystem::path& path, ResultSet& into);

/// Adds to `into` what a user names as RESULTS: a results file, a folder, a CSV report, or a
/// built-in reference.
void load_results(const std::string& source, ResultSet& into);

}  // namespace warpgauge
