#include "cli/measuring.hpp"

#include <algorithm>

#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"
#include "gpu/host/devices.hpp"
#include "report/report.hpp"
#include "results/sources.hpp"
#include "run/gpu_claim.hpp"
#include "run/interrupt.hpp"
#include "run/launcher.hpp"
#include "run/run_folder.hpp"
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

bool needs_python(const Plan& plan) {
  return std::ranges::any_of(plan.cases, [&](const Case& planned) {
    return std::ranges::any_of(planned.impls, [&](const std::string& impl) {
      return plan.is_in_python(*planned.benchmark, impl);
    });
  });
}

std::optional<GpuClaim> claim_for(const std::optional<Rank>& rank, const Gpu& gpu) {
  if (!rank) return std::nullopt;
  GpuClaim claim(gpu.info.uuid);
  if (!claim.is_refused()) return claim;
  throw Error(ErrorKind::no_gpu,
              fmt::format("GPU {} is taken: {}", gpu.info.index, kClaimedReason));
}

void announce(const Gpu& gpu) {
  note(fmt::format("using GPU {}, {} ({})", gpu.info.index, gpu.info.name, gpu.info.uuid));
  if (gpu.busy == true)
    note("another process is using it, so times may be too long; the rows are marked");
}

/// The table shows this run, and the report all that the folder's own results file holds.
void present(const Campaign& campaign, const ResultSet& outcome, const fs::path& folder,
             const Beside& beside) {
  if (outcome.results.empty()) return;
  const std::string table = campaign.tables ? campaign.tables(outcome, beside) : "";
  const fs::path report = folder / "report.html";
  // The report comes first, since printing to a closed pipe ends the process.
  try {
    ResultSet everything;
    load_files(folder / kResultsFileName, everything);
    write_output(report, render_report(everything, ReportFormat::html, beside));
  } catch (const Error&) {
    print(table);
    throw;
  }
  if (!campaign.tables) return note("the results are in " + printable(folder.string()));
  print(table);
  print(fmt::format("\nResults: {}\nReport:  {}\n", printable((folder / kResultsFileName).string()),
                    printable(report.string())));
}

void note_interruption(const Campaign& campaign, const fs::path& folder) {
  const std::string rest =
      ", and this does the rest: warpgauge run --resume --out " + shell_word(folder.string());
  note("interrupted; the finished rows are kept" + (campaign.can_resume ? rest : ""));
}

/// Whether every row is fine.
bool sweep_and_present(const Campaign& campaign, SweepOptions sweep, const Beside& beside) {
  ResultSet outcome;
  try {
    Progress progress;
    sweep.on_note = note;
    sweep.on_progress = [&](const std::string& doing, size_t done, size_t total) {
      progress.show(doing, done, total);
    };
    if (campaign.plan_for) {
      run_sweep(campaign.plan_for(sweep.gpu.info), sweep, outcome);
    } else {
      run_sweep(campaign.plan, sweep, outcome);
    }
  } catch (const Interrupted&) {
    present(campaign, outcome, sweep.folder, beside);
    throw;
  }
  present(campaign, outcome, sweep.folder, beside);
  campaign.on_finish(sweep.folder);
  return std::ranges::none_of(outcome.results, is_failure, &Result::status);
}

}  // namespace

std::vector<Gpu> gpus_for(const RunOptions& options, const std::optional<Rank>& rank) {
  const std::vector<Gpu> here = survey_gpus();
  if (rank && options.device.empty()) return {here.at(share_of(*rank, here.size()).front())};
  return with_context(options.resume ? "--resume needs the same GPU" : "--device",
                      [&] { return choose_gpus(here, options.device); });
}

int measure(const RunOptions& options, const Campaign& campaign) {
  const Plan& plan = campaign.plan;
  const Beside beside = load_beside(options.reference);
  SweepOptions sweep;
  sweep.resume = options.resume;
  if (!options.timeout.empty())
    sweep.timeout_s = with_context("--timeout", [&] { return parse_duration_s(options.timeout); });
  if (options.json && !options.dry_run) {
    throw usage_error(
        "--json goes with --dry-run; `report --format json` gives the results as JSON");
  }
  for (const std::string& text : options.notes) note(text);
  for (const std::string& text : plan.notes) note(text);
  if (options.dry_run) {
    show_plan(plan, options.json);
    return 0;
  }

  const bool wants_python = !options.python.empty() || needs_python(plan);
  const auto python = wants_python ? find_python(options.python) : std::nullopt;
  sweep.rank = find_rank();
  const std::vector<Gpu> gpus = gpus_for(options, sweep.rank);
  const fs::path folder = options.out.empty() ? new_run_folder() : fs::path(options.out);
  sweep.run = {.command = options.command, .software = cuda_versions()};
  catch_interrupts();
  bool fine = true;
  for (const Gpu& gpu : gpus) {
    sweep.gpu = gpu;
    sweep.folder = sweep.rank ? fleet_folder(folder, gpu.info.uuid)
                              : folder_of_gpu(folder, gpu.info.index, gpus.size());
    const std::optional<GpuClaim> claim = claim_for(sweep.rank, gpu);
    announce(gpu);
    sweep.native_worker = native_worker_command(gpu.info.index);
    if (python) sweep.python_worker = python_worker_command(*python, gpu.info.index);
    try {
      fine = sweep_and_present(campaign, sweep, beside) && fine;
    } catch (const Interrupted&) {
      note_interruption(campaign, folder);
      throw;
    } catch (const Error& error) {
      if (gpus.size() == 1 || error.kind() != ErrorKind::no_gpu) throw;
      note(error.what());
      fine = false;
    }
  }
  return fine ? 0 : kExitFailed;
}

}  // namespace warpgauge::cli
