#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "report/sources.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

/// Empty for stdout.
fs::path output_path(const ReportOptions& options, ReportFormat format) {
  const std::string name = "report." + to_string(format);
  if (!options.output.empty() || format != ReportFormat::html)
    return output_file(options.output, name);
  std::error_code ignored;
  const fs::path first = options.results.front();
  return (fs::is_directory(first, ignored) ? first : first.parent_path()) / name;
}

}  // namespace

int execute(const ReportOptions& options) {
  const ReportFormat format =
      asked_format(options.format, options.output).value_or(ReportFormat::html);
  const fs::path path = output_path(options, format);
  refuse_to_replace_results(path, options.results);
  ResultSet results;
  for (const std::string& source : options.results) load_results(source, results);
  for (const std::string& warning : results.warnings) note(warning);
  deliver(path, render_report(results, format));
  return 0;
}

}  // namespace warpgauge::cli
