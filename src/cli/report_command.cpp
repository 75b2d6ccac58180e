#include <algorithm>
#include <filesystem>
#include <new>
#include <utility>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "cli/presenter.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/views/compose.hpp"
#include "report/views/operators/views.hpp"
#include "results/anonymous.hpp"
#include "results/check_warnings.hpp"
#include "results/sources.hpp"
#include "results/subset.hpp"
#include "run/catalogue.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

/// Empty for stdout.
fs::path output_path(const ReportOptions& options, ReportFormat format, const std::string& stem) {
  return output_file(options.output, stem, format, options.results.front());
}

struct Loaded {
  ResultSet results;
  report::LeftOut left_out;
};

Loaded load(const ReportOptions& options, bool and_ceilings = false) {
  ResultSet results;
  for (const std::string& source : options.results) load_results(source, results);
  for (const std::string& warning : report::all_warnings(results)) note(warning);
  if (options.only.empty()) return {std::move(results)};
  const report::NameSet names = with_context("--only, among these results", [&] {
    return select_names(options.only, report::benchmarks_in(results));
  });
  const report::LeftOut left_out = report::keep_only(names, and_ceilings, results);
  return {std::move(results), left_out};
}

report::Document with_note(report::Document page, const report::LeftOut& left_out) {
  if (left_out.rows > 0)
    page.preface.emplace(page.preface.begin(), report::describe_left_out(left_out));
  return page;
}

/// Writes none if one of them would replace results.
void deliver_operator_pages(const ReportOptions& options, ReportFormat format,
                            const Presenter& presenter) {
  Loaded loaded = load(options);
  const auto pages = with_context(
      "--by", [&] { return report::compose_operator_pages(std::move(loaded.results)); });
  for (const report::OperatorPage& page : pages) {
    refuse_to_replace_results(output_path(options, format, page.stem), options.results);
  }
  for (const report::OperatorPage& page : pages) {
    presenter.present(output_path(options, format, page.stem), page.document);
  }
}

/// As "pages", which is no file's name for a report.
bool names_a_new_folder(const fs::path& output) {
  std::error_code ignored;
  return output != "-" && output.has_filename() && !output.has_extension() &&
         !fs::exists(output, ignored);
}

void deliver_view(ReportOptions options, ReportFormat format, const Presenter& presenter) {
  const report::View view = with_context("--by", [&] { return report::parse_view(options.by); });
  if (is_for_programs(format)) {
    throw usage_error("--by: a view comes as html, md or pdf; " + to_string(format) +
                      " holds every row, so leave --by out");
  }
  if (view == report::View::operators && names_a_new_folder(options.output)) options.output += '/';
  const fs::path path = output_path(options, format, "report-by-" + report::view_name(view));
  const bool into_folder = !options.output.empty() && !path.empty() && path != options.output;
  if (view == report::View::operators && into_folder)
    return deliver_operator_pages(options, format, presenter);
  refuse_to_replace_results(path, options.results);
  Loaded loaded = load(options);
  auto document =
      with_context("--by", [&] { return report::compose_view(std::move(loaded.results), view); });
  presenter.present(path, with_note(std::move(document), loaded.left_out));
}

void deliver_report(const ReportOptions& options, ReportFormat format, const Presenter& presenter) {
  const fs::path path = output_path(options, format, "report");
  refuse_to_replace_results(path, options.results);
  refuse_to_replace_results(path, {options.reference});
  const Beside beside = load_beside(options.reference);
  if (beside.chosen() != nullptr) {
    for (const std::string& warning : beside.chosen()->warnings) note("--reference: " + warning);
  }
  auto [results, left_out] = load(options, !is_for_programs(format));
  if (is_for_programs(format)) {
    if (options.presentation.anonymous) report::anonymise(results);
    return deliver(path, render_report(results, format));
  }
  presenter.present(path, with_note(report::compose_page(std::move(results), beside), left_out));
}

bool is_markdown(const std::string& source) {
  std::error_code ignored;
  return report_format_of(source) == ReportFormat::md && !fs::is_directory(source, ignored);
}

void convert_markdown(const ReportOptions& options, ReportFormat format,
                      const Presenter& presenter) {
  if (options.results.size() > 1) throw usage_error("a Markdown file comes alone, without results");
  if (!options.by.empty()) throw usage_error("--by is for results, and not for a Markdown file");
  if (!options.only.empty())
    throw usage_error("--only is for results, and not for a Markdown file");
  if (options.presentation.anonymous)
    throw usage_error("--anonymous is for results; a Markdown file is printed as it is");
  if (format != ReportFormat::pdf)
    throw usage_error("a Markdown file can only become PDF; give --format pdf");
  const fs::path source = options.results.front();
  const fs::path path = output_path(options, format, source.stem().string());
  refuse_to_replace_results(path, options.results);
  presenter.convert(path, source);
}

}  // namespace

int execute(const ReportOptions& options) try {
  const bool converts = std::ranges::any_of(options.results, is_markdown);
  const ReportFormat format = asked_format(options.format, options.output)
                                  .value_or(converts ? ReportFormat::pdf : ReportFormat::html);
  const Presenter presenter(options.presentation, format);
  if (!options.reference.empty() && (converts || !options.by.empty() || is_for_programs(format))) {
    throw usage_error(
        "--reference is for the main report as html, md or pdf; `compare` gives both sides as csv "
        "or json");
  }
  if (converts) {
    convert_markdown(options, format, presenter);
  } else if (options.by.empty()) {
    deliver_report(options, format, presenter);
  } else {
    deliver_view(options, format, presenter);
  }
  return 0;
} catch (const std::bad_alloc&) {
  throw usage_error(printable(join(options.results, ", ")) +
                    ": the results and their report do not fit in memory");
}

}  // namespace warpgauge::cli
