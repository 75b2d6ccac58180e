#include "cli/destination.hpp"

#include "cli/console.hpp"
#include "core/error.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"

namespace warpgauge::cli {

namespace fs = std::filesystem;

std::optional<ReportFormat> asked_format(const std::string& format, const std::string& output) {
  if (!format.empty()) return with_context("--format", [&] { return parse_report_format(format); });
  return report_format_of(output);
}

fs::path output_file(const std::string& output, const std::string& stem, ReportFormat format,
                     const fs::path& source) {
  const bool is_for_a_file = format == ReportFormat::html || format == ReportFormat::pdf;
  if (output == "-" || (output.empty() && !is_for_a_file)) return {};
  const std::string name = stem + "." + to_string(format);
  std::error_code ignored;
  if (output.empty())
    return (fs::is_directory(source, ignored) ? source : source.parent_path()) / name;
  const fs::path path = output;
  return fs::is_directory(path, ignored) || !path.has_filename() ? path / name : path;
}

void refuse_to_replace_results(const fs::path& path, const std::vector<std::string>& sources) {
  std::error_code ignored;
  bool is_results = path.filename() == kResultsFileName ||
                    (path.extension() == ".jsonl" && fs::exists(path, ignored));
  for (const fs::path source : sources) {
    is_results = is_results || fs::equivalent(path, source, ignored) ||
                 fs::equivalent(path, source / kResultsFileName, ignored);
  }
  if (is_results)
    throw usage_error("-o: " + printable(path.string()) +
                      " is for results, which a report never replaces");
}

void deliver(const fs::path& path, const std::string& text) {
  if (path.empty()) return print(text);
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  write_text_file(path, text);
  note("wrote " + path.string());
}

}  // namespace warpgauge::cli
