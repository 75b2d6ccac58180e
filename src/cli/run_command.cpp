#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/run_folder.hpp"
#include "core/error.hpp"
#include "core/numbers.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"
#include "gpu/devices.hpp"
#include "report/report.hpp"
#include "run/interrupt.hpp"
#include "run/launcher.hpp"
#include "run/sweep.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

void show_plan(const Plan& plan, bool json) {
  std::string text;
  for (const Case& planned : plan.cases) {
    text += json ? case_json(planned)
                 : fmt::format("{:28} {:10} {:44} {}", planned.benchmark->name, planned.size_class,
                               printable(to_string(planned.params)), join(planned.impls, ", "));
    text += '\n';
  }
  print(text);
}

bool has_peers(const Case& planned) {
  return std::ranges::any_of(planned.impls, [&](const std::string& impl) {
    return planned.benchmark->find_native(impl) == nullptr;
  });
}

void announce(const Gpu& gpu) {
  note(fmt::format("using GPU {}, {} ({})", gpu.info.index, gpu.info.name, gpu.info.uuid));
  if (gpu.busy == true)
    note("another process is using it, so times may be too long; the rows are marked");
}

/// The table shows this run, and the report all that the folder holds.
void present(const ResultSet& outcome, const fs::path& folder) {
  if (outcome.results.empty()) return;
  print(render_terminal(outcome, stdout_takes_colour()));
  ResultSet everything;
  read_results(folder, everything);
  const fs::path report = folder / "report.html";
  write_text_file(report, render_report(everything, ReportFormat::html));
  print(fmt::format("\nResults: {}\nReport:  {}\n", printable((folder / kResultsFileName).string()),
                    printable(report.string())));
}

/// Whether every row is fine.
bool sweep_and_present(const Plan& plan, SweepOptions sweep) {
  ResultSet outcome;
  try {
    Progress progress;
    sweep.on_note = note;
    sweep.on_progress = [&](const std::string& doing, size_t done, size_t total) {
      progress.show(doing, done, total);
    };
    run_sweep(plan, sweep, outcome);
  } catch (const Interrupted&) {
    present(outcome, sweep.folder);
    throw;
  }
  present(outcome, sweep.folder);
  return std::ranges::none_of(outcome.results, is_failure, &Result::status);
}

int run(const RunOptions& options) {
  const Plan plan = make_plan(options.selection);
  SweepOptions sweep;
  sweep.resume = options.resume;
  sweep.timeout_s = with_context("--timeout", [&] { return parse_duration_s(options.timeout); });
  if (options.json && !options.dry_run) {
    throw usage_error(
        "--json goes with --dry-run; `report --format json` gives the results as JSON");
  }
  for (const std::string& text : plan.notes) note(text);
  if (options.dry_run) {
    show_plan(plan, options.json);
    return 0;
  }

  const bool wants_python = !options.python.empty() || std::ranges::any_of(plan.cases, has_peers);
  const auto python = wants_python ? find_python(options.python) : std::nullopt;
  const std::vector<Gpu> here = survey_gpus();
  const std::vector<Gpu> gpus =
      with_context(options.resume ? "--resume needs the same GPU" : "--device",
                   [&] { return choose_gpus(here, options.device); });
  const fs::path folder = options.out.empty() ? new_run_folder() : fs::path(options.out);
  sweep.run = {.command = options.command, .software = cuda_versions()};
  catch_interrupts();
  bool fine = true;
  for (const Gpu& gpu : gpus) {
    announce(gpu);
    sweep.gpu = gpu;
    sweep.folder = gpus.size() == 1 ? folder : folder / fmt::format("gpu{}", gpu.info.index);
    sweep.native_worker = native_worker_command(gpu.info.index);
    if (python) sweep.python_worker = python_worker_command(*python, gpu.info.index);
    try {
      fine = sweep_and_present(plan, sweep) && fine;
    } catch (const Interrupted&) {
      note(
          "interrupted; the finished rows are kept, and this does the rest: warpgauge run --resume "
          "--out " +
          shell_word(folder.string()));
      throw;
    } catch (const Error& error) {
      if (gpus.size() == 1 || error.kind() != ErrorKind::no_gpu) throw;
      note(error.what());
      fine = false;
    }
  }
  return fine ? 0 : kExitFailed;
}

}  // namespace

int execute(const RunOptions& options) { return run(options.resume ? resumed(options) : options); }

}  // namespace warpgauge::cli
