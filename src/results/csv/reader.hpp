#pragma once

#include <filesystem>

#include "core/result.hpp"

namespace warpgauge {

/// Whether `path` is named .csv or .tsv, or is a regular file that starts with a report's header.
bool is_csv(const std::filesystem::path& path);

/// Adds to `into` the rows of a CSV report, which a spreadsheet may have saved again. What cannot
/// be read as it was written is a usage error that names its place, and leaves `into` as it was.
void read_csv(const std::filesystem::path& path, ResultSet& into);

}  // namespace warpgauge
