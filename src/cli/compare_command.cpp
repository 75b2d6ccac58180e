#include <algorithm>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "cli/presenter.hpp"
#include "core/digits.hpp"
#include "core/error.hpp"
#include "report/views/compare/changes.hpp"
#include "results/anonymous.hpp"
#include "results/check_warnings.hpp"
#include "results/sources.hpp"
#include "results/subset.hpp"
#include "run/catalogue.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

report::CompareRules rules_of(const CompareOptions& options) {
  const auto fraction = [](const std::string& option, const std::string& text) {
    return with_context(option, [&] { return parse_percentage(text); });
  };
  report::CompareRules rules{.across_settings = options.across_settings,
                             .allow_missing = options.allow_missing};
  if (options.allow_missing && options.fail_on_regression.empty())
    throw usage_error("--allow-missing goes with --fail-on-regression");
  if (!options.fail_on_regression.empty()) {
    rules.limit = fraction("--fail-on-regression", options.fail_on_regression);
    rules.minimum_effect = std::min(rules.minimum_effect, *rules.limit);
  }
  if (!options.min_effect.empty())
    rules.minimum_effect = fraction("--min-effect", options.min_effect);
  if (rules.limit && rules.minimum_effect > *rules.limit) {
    throw usage_error("--min-effect is above --fail-on-regression, and would hide regressions");
  }
  return rules;
}

report::Side load_side(const std::string& source) {
  report::Side side{.name = source};
  load_results(source, side.results);
  return side;
}

std::vector<std::string> warnings_of(const report::Side& a, const report::Side& b) {
  std::vector<std::string> warnings = report::all_warnings(a.results);
  std::ranges::move(report::all_warnings(b.results), std::back_inserter(warnings));
  return warnings;
}

}  // namespace

int execute(const CompareOptions& options) {
  report::CompareRules rules = rules_of(options);
  const bool summary = options.format.empty() && options.output.empty();
  const ReportFormat format =
      asked_format(options.format, options.output).value_or(ReportFormat::html);
  const Presenter presenter(options.presentation, format);
  const fs::path path =
      summary ? fs::path() : output_file(options.output, "compare", format, options.b);
  refuse_to_replace_results(path, {options.a, options.b});
  report::Side a = load_side(options.a);
  report::Side b = load_side(options.b);
  if (!summary) {
    // The terminal gets the whole path of a file that was skipped, which a page leaves out.
    for (const std::string& warning : warnings_of(a, b)) note(warning);
    if (!is_for_programs(format) || options.presentation.anonymous)
      report::anonymise({&a.results, &b.results}, {&a.name, &b.name});
  }
  const std::vector<std::string> noted = warnings_of(a, b);
  report::part_shared_runs(a, b);
  report::NameSet names = report::benchmarks_in(a.results);
  names.merge(report::benchmarks_in(b.results));
  rules.benchmarks = with_context("--only, among these results",
                                  [&] { return select_names(options.only, names); });
  const report::Changes changes = report::compare(a, b, rules);
  if (summary) {
    print(report::render_changes_terminal(changes, stdout_takes_colour()));
  } else {
    for (const std::string& warning : report::warnings_of(changes)) {
      if (std::ranges::find(noted, warning) == noted.end()) note(warning);
    }
    if (is_for_programs(format)) {
      deliver(path, report::render_changes(changes, format));
    } else {
      presenter.present(path, report::compose_changes_page(changes));
    }
    if (changes.is_gate_worth_telling()) note(report::describe_gate(changes));
  }
  if (!rules.limit || changes.gate == report::Gate::passed) return 0;
  return changes.gate == report::Gate::failed ? kExitFailed : kExitUsage;
}

}  // namespace warpgauge::cli
