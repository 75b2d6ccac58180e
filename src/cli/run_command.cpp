#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/measuring.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "report/report.hpp"
#include "report/views/overview.hpp"
#include "run/run_folder.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

/// `options` with what --resume leaves unsaid taken from the earlier run: its folder (the newest),
/// its cases and its GPUs.
RunOptions resumed(RunOptions options) {
  if (options.out.empty()) options.out = newest_run_folder();
  const bool names_cases = options.selection != Selection{};
  const std::optional<Rank> rank = find_rank();
  const std::optional<RunInfo> last =
      last_run_in(rank ? fleet_folder(options.out, gpus_for(options, rank).front().info.uuid)
                       : fs::path(options.out));
  if (!last) {
    if (names_cases) return options;  // A job script may pass --resume from its first start on.
    throw usage_error(printable(options.out) + " holds no run");
  }
  // A UUID names the same card under any CUDA_VISIBLE_DEVICES, and an index does not.
  if (options.device.empty() && !is_split_by_gpu(options.out)) options.device = last->device.uuid;
  if (names_cases && !options.device.empty()) return options;

  const RunOptions before = with_context("the command stored in " + printable(options.out), [&] {
    const Command stored = last->command.empty() ? ShowText{} : parse_arguments(last->command);
    if (const auto* found = std::get_if<RunOptions>(&stored)) return *found;
    if (const auto* found = std::get_if<GemmOptions>(&stored)) return as_run(*found);
    if (const auto* found = std::get_if<PtxOptions>(&stored)) return as_run(*found);
    throw usage_error("it is not `run`, `gemm` or `ptx`; give the patterns and options again");
  });
  if (options.device.empty()) options.device = before.device;
  if (names_cases) return options;
  options.selection = before.selection;
  options.command = last->command;
  options.statistics = before.statistics;
  if (options.python.empty()) options.python = before.python;
  if (options.reference.empty()) options.reference = before.reference;
  if (options.timeout.empty()) options.timeout = before.timeout;
  return options;
}

int run(const RunOptions& options) {
  const Plan plan = make_plan(options.selection);
  const auto tables = [&](const ResultSet& outcome, const Beside& beside) {
    std::string text = render_terminal(outcome, stdout_takes_colour(), options.statistics, beside);
    if (plan.is_overview) text += "\n" + render_overview(outcome, stdout_takes_colour(), beside);
    return text;
  };
  return measure(options, {plan, tables});
}

}  // namespace

int execute(const RunOptions& options) {
  return run(options.resume ? with_context("--resume", [&] { return resumed(options); }) : options);
}

}  // namespace warpgauge::cli
