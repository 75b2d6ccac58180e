#pragma once

// The format of a report or a comparison, and where it goes.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace warpgauge::cli {

/// From --format, or else from the extension of -o. Throws a usage error if the two disagree, or if
/// an extension that has to decide is of no format.
std::optional<ReportFormat> asked_format(const std::string& format, const std::string& output);

/// -o as a file: STEM.FORMAT within it if it is a folder. Without -o, HTML and PDF go beside the
/// results `source`. Empty for stdout.
std::filesystem::path output_file(const std::string& output, const std::string& stem,
                                  ReportFormat format, const std::filesystem::path& source);

/// Throws a usage error if writing to `path` would replace results or an input.
void refuse_to_replace_results(const std::filesystem::path& path,
                               const std::vector<std::string>& sources);

/// Writes a file that is neither results nor an input.
void write_output(const std::filesystem::path& path, std::string_view text);

/// To stdout if `path` is empty.
void deliver(const std::filesystem::path& path, const std::string& text);

}  // namespace warpgauge::cli
