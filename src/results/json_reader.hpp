#pragma once

#include <filesystem>

#include "core/result.hpp"

namespace warpgauge {

/// Whether `path` is a regular file that starts as a JSON report does, and not as a results file.
bool is_json_report(const std::filesystem::path& path);

/// Adds to `into` the runs, results and warnings of a JSON report.
void read_json_report(const std::filesystem::path& path, ResultSet& into);

}  // namespace warpgauge
