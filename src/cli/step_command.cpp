#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "cli/measuring.hpp"
#include "cli/presenter.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"
#include "measure/ceilings.hpp"
#include "report/views/compose.hpp"
#include "report/views/step.hpp"
#include "report/write/writers.hpp"
#include "results/anonymous.hpp"
#include "results/check_warnings.hpp"
#include "results/sources.hpp"
#include "run/step_plan.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

struct StoredCard {
  DeviceInfo device;
  Ceilings ceilings;
};

StoredCard load_card(const std::string& source) {
  ResultSet results;
  load_results(source, results);
  refuse_published(results, source);
  if (std::ranges::any_of(results.runs, &RunInfo::failed_check))
    throw usage_error(printable(source) + " holds a health check that failed");
  for (const std::string& warning : report::all_warnings(results)) note("--on: " + warning);
  if (results.runs.empty()) throw usage_error(printable(source) + " does not describe its card");
  const DeviceInfo& device = results.runs.front().device;
  for (const RunInfo& run : results.runs) {
    if (is_same_model(run.device, device)) continue;
    throw usage_error(fmt::format("{} holds results of {} and of {}; give those of one card",
                                  printable(source), quote(device.name), quote(run.device.name)));
  }
  StoredCard card{device, Ceilings(device)};
  for (const Result& row : results.results) {
    // A GPU that was shared gives ceilings, and so limits, that are too low.
    if (!is_busy(row)) card.ceilings.learn(row);
  }
  if (card.ceilings.bandwidth_gbs(0) && card.ceilings.bandwidth_gbs(1)) return card;
  throw usage_error(printable(source) +
                    " has no ceilings of DRAM from an idle GPU; `run memory/dram` measures them");
}

std::vector<report::StepTable> limits_of(const PlannedSteps& planned, const Ceilings& ceilings) {
  std::vector<report::StepTable> tables;
  std::set<std::string> unmeasured;
  for (const PlannedStep& step : planned.steps) {
    tables.push_back({.info = step.info, .is_measured = false});
    for (const step::Part& part : step.parts) {
      const Cost cost = find_benchmark(part.benchmark).problem(part.params).cost;
      if (cost.flops > 0 && !ceilings.floor_us({.flops = cost.flops, .unit = cost.unit}))
        unmeasured.insert(cost.unit);
      const StepUse use{
          .part = part.label, .calls = part.calls, .floor_us = ceilings.floor_us(cost).value_or(0)};
      tables.back().parts.push_back({use, part.benchmark, part.params});
    }
  }
  for (const std::string& unit : unmeasured)
    note("--on has no ceiling of " + unit + ", so the datasheet's peak stands in, if there is one");
  return tables;
}

void refuse_measuring_options(const RunOptions& run) {
  for (const auto& [name, is_given] : {std::pair{"--device", !run.device.empty()},
                                       {"--out", !run.out.empty()},
                                       {"--python", !run.python.empty()},
                                       {"--timeout", !run.timeout.empty()},
                                       {"--json", run.json},
                                       {"--impl", !run.selection.impls.empty()}}) {
    if (is_given)
      throw usage_error(std::string(name) + " does not go with --on, which measures nothing");
  }
  if (run.selection != Selection{})
    throw usage_error("the settings of a measurement do not go with --on, which measures nothing");
}

void show_limits(const StepCommandOptions& options, const PlannedSteps& planned,
                 const StoredCard& card, std::optional<ReportFormat> format,
                 const Presenter& presenter) {
  refuse_measuring_options(options.run);
  if (format == ReportFormat::csv)
    throw usage_error("CSV holds measured rows, and --on gives none; use --format json");
  for (const std::string& text : planned.notes) note(text);
  const std::vector<report::StepTable> steps = limits_of(planned, card.ceilings);
  const report::Document document = report::compose_limits(steps, card.device, format.has_value());
  if (!format) return print(report::write_terminal(document, stdout_takes_colour()));
  const fs::path path = output_file(options.output, "limits", *format, ".");
  refuse_to_replace_results(path, {options.on});
  if (format == ReportFormat::json)
    return deliver(path, report::write_limits_json(steps, card.device));
  presenter.present(path, document);
}

void deliver_report(const StepCommandOptions& options, const fs::path& folder, ReportFormat format,
                    const Presenter& presenter) {
  ResultSet results;
  load_files(folder, results);
  const fs::path path = output_file(options.output, "report", format, folder);
  if (!is_for_programs(format)) return presenter.present(path, report::compose_page(results));
  if (options.presentation.anonymous) report::anonymise(results);
  deliver(path, render_report(results, format));
}

}  // namespace

int execute(const StepCommandOptions& options) {
  std::optional<ReportFormat> format = asked_format(options.format, options.output);
  if (!format && !options.output.empty()) format = ReportFormat::html;
  const Presenter presenter(options.presentation, format.value_or(ReportFormat::html));
  const PlannedSteps planned = plan_steps(options.selection);
  std::optional<StoredCard> card;
  if (!options.on.empty()) card = with_context("--on", [&] { return load_card(options.on); });
  if (card && !options.run.dry_run) {
    show_limits(options, planned, *card, format, presenter);
    return 0;
  }
  if (!options.output.empty() && to_lower(options.run.device) == "all")
    throw usage_error("-o takes one GPU's report; with --device all, give --out to `report`");
  if (format && options.run.dry_run)
    throw usage_error("--dry-run gives no report; with --json, it gives the cases as JSON");

  const auto plan_for = [&](const DeviceInfo& device) {
    return make_step_plan(planned, options.run.selection, device.memory_bytes);
  };
  const Plan plan = plan_for(card ? card->device : DeviceInfo{});
  Campaign campaign{.plan = plan, .plan_for = plan_for, .can_resume = false};
  if (!format || !output_file(options.output, "report", *format, ".").empty()) {
    campaign.tables = [](const ResultSet& outcome, const Beside&) {
      return report::write_terminal(report::compose_step_screen(outcome), stdout_takes_colour());
    };
  }
  if (format) {
    campaign.on_finish = [&](const fs::path& folder) {
      deliver_report(options, folder, *format, presenter);
    };
  }
  return measure(options.run, campaign);
}

}  // namespace warpgauge::cli
