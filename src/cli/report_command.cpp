#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"
#include "report/report.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

ReportFormat chosen_format(const ReportOptions& options) {
  if (!options.format.empty())
    return with_context("--format", [&] { return parse_report_format(options.format); });
  if (const auto format = report_format_of(options.output)) return *format;
  if (to_lower(options.output).ends_with(".pdf"))
    throw usage_error("-o: there is no PDF format; print the HTML report from a browser");
  return ReportFormat::html;
}

/// Empty for stdout.
fs::path output_path(const ReportOptions& options, ReportFormat format) {
  std::error_code ignored;
  const std::string name = "report." + to_string(format);
  if (options.output == "-" || (options.output.empty() && format != ReportFormat::html)) return {};
  if (options.output.empty()) {
    const fs::path first = options.results.front();
    return (fs::is_directory(first, ignored) ? first : first.parent_path()) / name;
  }
  const fs::path path = options.output;
  return fs::is_directory(path, ignored) || !path.has_filename() ? path / name : path;
}

void refuse_to_replace_results(const fs::path& path, const std::vector<std::string>& sources) {
  std::error_code ignored;
  bool is_results = path.filename() == kResultsFileName;
  for (const fs::path source : sources) {
    is_results = is_results || fs::equivalent(path, source, ignored) ||
                 fs::equivalent(path, source / kResultsFileName, ignored);
  }
  if (is_results)
    throw usage_error("-o: " + printable(path.string()) +
                      " is for results, which a report never replaces");
}

}  // namespace

int execute(const ReportOptions& options) {
  const ReportFormat format = chosen_format(options);
  const fs::path path = output_path(options, format);
  refuse_to_replace_results(path, options.results);
  ResultSet results;
  for (const std::string& source : options.results) read_results(source, results);
  for (const std::string& warning : results.warnings) note(warning);
  const std::string text = render_report(results, format);
  if (path.empty()) {
    print(text);
    return 0;
  }
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  write_text_file(path, text);
  note("wrote " + path.string());
  return 0;
}

}  // namespace warpgauge::cli
