#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "cli/presenter.hpp"
#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/health/fleet_report.hpp"
#include "report/health/host_list.hpp"
#include "report/writers.hpp"

namespace warpgauge::cli {
namespace {

void write_page(const FleetOptions& options, const health::Fleet& fleet) {
  const ReportFormat format = asked_format("", options.output).value_or(ReportFormat::html);
  if (is_for_programs(format))
    throw usage_error("-o writes html, md or pdf; --json is for programs");
  const std::filesystem::path path = output_file(options.output, "fleet", format, options.folder);
  refuse_to_replace_results(path, {options.expect});
  Presenter({}, format).present(path, health::compose_fleet(fleet, false));
}

}  // namespace

int execute(const FleetOptions& options) {
  if (options.json && options.drain) throw usage_error("--json has the list that --drain prints");
  if (options.output == "-" && (options.json || options.drain))
    throw usage_error("-o - and --json or --drain would both print; give -o a file");
  const double least_shortfall =
      options.min_effect.empty() ? health::kLeastShortfall : with_context("--min-effect", [&] {
        return report::parse_percentage(options.min_effect);
      });
  const std::vector<std::string> expected =
      options.expect.empty()
          ? std::vector<std::string>()
          : with_context("--expect", [&] { return health::read_host_list(options.expect); });
  const health::Fleet fleet =
      health::assess_fleet(health::read_members(options.folder), expected, least_shortfall);

  if (!options.output.empty()) write_page(options, fleet);
  if (options.json) {
    print(health::fleet_json(fleet));
  } else if (options.drain) {
    for (const std::string& host : fleet.hosts_to_drain) print(printable(host) + "\n");
  } else if (options.output != "-") {
    print(report::write_terminal(health::compose_fleet(fleet, true), stdout_takes_colour()));
  }
  if (fleet.grade() == health::Grade::fail) return kExitFailed;
  return fleet.grade() == health::Grade::untested ? kExitNoGpu : 0;
}

}  // namespace warpgauge::cli
