#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "core/error.hpp"
#include "report/sources.hpp"
#include "report/views.hpp"
#include "report/writers.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

/// Empty for stdout.
fs::path output_path(const ReportOptions& options, ReportFormat format, const std::string& stem) {
  return output_file(options.output, stem, format, options.results.front());
}

ResultSet load(const ReportOptions& options) {
  ResultSet results;
  for (const std::string& source : options.results) load_results(source, results);
  for (const std::string& warning : results.warnings) note(warning);
  return results;
}

std::string render_view(const report::Document& document, ReportFormat format) {
  return format == ReportFormat::md ? report::write_markdown(document)
                                    : report::write_html(document);
}

/// Writes none if one of them would replace results.
void deliver_operator_pages(const ReportOptions& options, ReportFormat format) {
  const ResultSet results = load(options);
  const auto pages = with_context("--by", [&] { return report::compose_operator_pages(results); });
  for (const report::OperatorPage& page : pages) {
    refuse_to_replace_results(output_path(options, format, page.stem), options.results);
  }
  for (const report::OperatorPage& page : pages) {
    deliver(output_path(options, format, page.stem), render_view(page.document, format));
  }
}

void deliver_view(const ReportOptions& options, ReportFormat format) {
  const report::View view = with_context("--by", [&] { return report::parse_view(options.by); });
  if (format == ReportFormat::csv || format == ReportFormat::json) {
    throw usage_error("--by: a view comes as html or md; " + to_string(format) +
                      " holds every row, so leave --by out");
  }
  const fs::path path = output_path(options, format, "report-by-" + report::view_name(view));
  const bool into_folder = !options.output.empty() && !path.empty() && path != options.output;
  if (view == report::View::operators && into_folder)
    return deliver_operator_pages(options, format);
  refuse_to_replace_results(path, options.results);
  const ResultSet results = load(options);
  const auto document = with_context("--by", [&] { return report::compose_view(results, view); });
  deliver(path, render_view(document, format));
}

void deliver_report(const ReportOptions& options, ReportFormat format) {
  const fs::path path = output_path(options, format, "report");
  refuse_to_replace_results(path, options.results);
  deliver(path, render_report(load(options), format));
}

}  // namespace

int execute(const ReportOptions& options) {
  const ReportFormat format =
      asked_format(options.format, options.output).value_or(ReportFormat::html);
  if (options.by.empty()) {
    deliver_report(options, format);
  } else {
    deliver_view(options, format);
  }
  return 0;
}

}  // namespace warpgauge::cli
