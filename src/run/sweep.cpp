#include "run/sweep.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <span>

#include "core/format.hpp"
#include "core/marks.hpp"
#include "core/peer_libraries.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "measure/ceilings.hpp"
#include "run/ceiling_plan.hpp"
#include "run/interrupt.hpp"
#include "run/launcher.hpp"
#include "run/precompile.hpp"
#include "run/run_stamp.hpp"
#include "run/supervisor.hpp"

namespace warpgauge {
namespace {

/// Equal for two rows if they are of the same implementation of the same case. A probe's rows have
/// no timing mode.
std::string row_key(const Result& row) {
  const std::string& timing = row.asked_timing.empty() ? row.timing : row.asked_timing;
  const Params& params = row.whole ? row.whole->params : row.params;
  return join({row.benchmark, row.impl, params.key(), row.settings.key(), timing}, "\n");
}

/// The rows that the last attempt at a case left, unless they were cut short.
std::span<const Result> finished_rows(std::span<const Result> rows) {
  if (rows.empty()) return {};
  const Result& last = rows.back();
  const auto count = static_cast<size_t>(last.whole ? last.whole->rows : 1);
  if (count > rows.size() || count == 0 || rows.last(count).front().run != last.run) return {};
  return rows.last(count);
}

/// What the folder holds of one implementation of a case.
struct Earlier {
  std::vector<Result> rows;  ///< Of this build, since the last of any other.
  bool has_other_builds = false;
};

/// A case, and what of it is still to be measured.
struct Job {
  Case planned;
  Request request;
};

class Sweep {
 public:
  Sweep(const Plan& plan, const SweepOptions& options, ResultSet& outcome)
      : plan_(plan),
        options_(options),
        outcome_(outcome),
        writer_(options.folder, options.rank ? ResultsWriter::Lock::no : ResultsWriter::Lock::yes),
        ceilings_(options.gpu.info) {
    for (const Plugin& plugin : plan.plugins) {
      options.on_progress("preparing " + plugin.typed, 0, 0);
      with_context("--plugin", [&] {
        plugin_files_[plugin.impl] = loadable_.emplace_back(plugin, options.gpu.info).path();
      });
    }
    if (options.resume && std::filesystem::file_size(writer_.path()) > 0) read_earlier_rows();
  }

  void run() {
    // Ceilings are always steady and take no settings, so that every row has the same yardstick.
    if (!plan_.settings.profile) {
      for (const Case& ceiling : plan_ceilings(plan_.cases, options_.gpu.info.memory_bytes))
        add_job(ceiling, {});
    }
    for (const Case& planned : plan_.cases) add_job(planned, plan_.settings);
    if (options_.resume) announce_resuming();
    if (jobs_.empty()) return;
    begin(plan_.settings);
    for (size_t i = 0; i < jobs_.size(); ++i) {
      throw_if_interrupted();
      options_.on_progress(jobs_[i].request.benchmark + " " + to_string(jobs_[i].request.params), i,
                           jobs_.size());
      measure(jobs_[i]);
    }
    supervisor_->finish();
  }

 private:
  void read_earlier_rows() {
    ResultSet earlier;
    read_results(writer_.path(), earlier);
    for (const RunInfo& run : earlier.runs) {
      if (run.device.uuid == options_.gpu.info.uuid) continue;
      throw usage_error(fmt::format("--resume needs the same GPU: {} is of {} ({}), and this is {}",
                                    printable(writer_.path().string()), printable(run.device.name),
                                    printable(run.device.uuid), options_.gpu.info.uuid));
    }
    std::set<std::string> of_other_builds;
    for (RunInfo& run : earlier.runs) {
      if (run.commit != commit() || run.version != version()) of_other_builds.insert(run.id);
      outcome_.runs.push_back(std::move(run));
    }
    for (Result& row : earlier.results) {
      Earlier& same_case = earlier_[row_key(row)];
      if (of_other_builds.contains(row.run)) {
        same_case = {.has_other_builds = true};
      } else {
        same_case.rows.push_back(std::move(row));
      }
    }
  }

  /// The earlier rows of one implementation of a case, unless it has to be measured again.
  std::span<const Result> rows_to_keep(const std::string& key) {
    const Earlier& earlier = earlier_[key];
    const std::span<const Result> rows = finished_rows(earlier.rows);
    if (rows.empty() && earlier.has_other_builds) redoes_other_builds_ = true;
    // On a GPU that is still busy, the new rows would be no better, and the run would never end.
    if (options_.gpu.busy == true || std::ranges::none_of(rows, is_spoilt_by_load)) return rows;
    redoes_busy_rows_ = true;
    return {};
  }

  void announce_resuming() const {
    options_.on_note(fmt::format("resuming: {} rows are done, and {} cases are left",
                                 outcome_.results.size(), jobs_.size()));
    if (redoes_busy_rows_) options_.on_note("what was measured on a busy GPU is measured again");
    if (redoes_other_builds_)
      options_.on_note("what another build of warpgauge measured is measured again");
  }

  /// An optional peer that the earlier runs in the folder had no version of.
  [[nodiscard]] bool is_known_to_be_missing(const std::string& impl) const {
    const auto lacks_it = [&](const RunInfo& run) { return run.software.find(impl) == nullptr; };
    return plan_.if_installed.contains(impl) && !outcome_.results.empty() &&
           std::ranges::all_of(outcome_.runs, lacks_it);
  }

  void add_job(const Case& planned, const Settings& settings) {
    Request request{planned.benchmark->name, planned.params, {}, settings, false, plugin_files_};
    for (const std::string& impl : planned.impls) {
      Result blank = row_without_measurement(request, impl, {}, {});
      if (planned.benchmark->probe) blank.timing.clear();
      const std::string key = row_key(blank);
      if (!planned_keys_.insert(key).second) continue;
      const std::span<const Result> done = rows_to_keep(key);
      if (done.empty() && !is_known_to_be_missing(impl)) request.impls.push_back(impl);
      for (const Result& row : done) {
        ceilings_.learn(row);
        outcome_.results.push_back(row);
      }
    }
    if (!request.impls.empty()) jobs_.push_back({planned, std::move(request)});
  }

  [[nodiscard]] WorkerSetup setup_for(const std::vector<std::string>& command) const {
    return {command, options_.folder / "worker.log", options_.timeout_s};
  }

  /// The run's row waits for the worker's versions. If none starts, --resume needs it even so.
  void begin(const Settings& settings) {
    run_ = stamped(options_.run, options_.gpu.info);
    try {
      start_worker(settings);
      run_.software.update(supervisor_->ready().software);
    } catch (...) {
      write_run();
      throw;
    }
    write_run();
    outcome_.runs.push_back(run_);
  }

  void write_run() {
    writer_.append(run_);
    if (options_.rank) writer_.append_row(rank_row(run_, *options_.rank));
  }

  void start_worker(const Settings& settings) {
    std::set<std::string> peers;
    for (const Job& job : jobs_) {
      for (const std::string& impl : job.request.impls) {
        if (plan_.is_in_python(*job.planned.benchmark, impl)) peers.insert(impl);
      }
    }
    std::string obstacle = std::string("no Python 3.10+ with PyTorch was found; ") + kPeerAdvice;
    if (!peers.empty() && !options_.python_worker.empty()) {
      try {
        WorkerSetup setup = setup_for(options_.python_worker);
        setup.command.insert(setup.command.end(), peers.begin(), peers.end());
        supervisor_ = std::make_unique<Supervisor>(setup);
        if (!settings.profile) compile_ahead();
        options_.on_progress("starting PyTorch", 0, 0);
        missing_ = supervisor_->ready().missing;
      } catch (const Error& error) {
        supervisor_.reset();
        obstacle = fmt::format("PyTorch did not start: {}", error.what());
      }
    }
    if (!supervisor_) {
      supervisor_ = std::make_unique<Supervisor>(setup_for(options_.native_worker));
      for (const std::string& peer : peers) missing_[peer] = obstacle;
    }
    std::map<std::string, std::vector<std::string>> by_reason;
    for (const auto& [peer, reason] : missing_) {
      if (peers.contains(peer) && !plan_.if_installed.contains(peer))
        by_reason[reason].push_back(peer);
    }
    for (const auto& [reason, names] : by_reason)
      options_.on_note("running without " + join(names, ", ") + ": " + reason);
  }

  /// It waits for the worker to start.
  bool is_installed(const std::string& impl) {
    return !supervisor_->ready().missing.contains(impl);
  }

  void compile_ahead() {
    // The workers share the card, so a case too big for that compiles when its turn comes.
    const int64_t memory_bytes = options_.gpu.info.memory_bytes;
    std::vector<Request> requests;
    for (const PeerLibrary& library : peer_libraries()) {
      const std::string& impl = library.name;
      if (!library.compiles || (library.is_optional && !is_installed(impl))) continue;
      for (const Job& job : jobs_) {
        if (std::ranges::find(job.request.impls, impl) == job.request.impls.end() ||
            job.planned.benchmark->problem(job.request.params).footprint_bytes() >
                memory_bytes / 16) {
          continue;
        }
        requests.emplace_back(job.request).impls = {impl};
      }
    }
    const int count = compile_worker_count(requests.size(), memory_bytes);
    if (count == 0) return;
    precompile(setup_for(options_.python_worker), count, requests, [&](size_t done) {
      options_.on_progress("compiling the peers", done, requests.size());
    });
  }

  void measure(const Job& job) {
    Request request = job.request;
    std::erase_if(request.impls, [&](const std::string& impl) { return missing_.contains(impl); });
    std::vector<Result> rows = supervisor_->measure(request);
    for (const std::string& impl : job.request.impls) {
      if (missing_.contains(impl) && !plan_.if_installed.contains(impl))
        rows.push_back(row_without_measurement(request, impl, Status::unsupported, missing_[impl]));
    }
    const Benchmark& benchmark = *job.planned.benchmark;
    const Cost cost = benchmark.probe ? Cost{} : benchmark.problem(request.params).cost;
    for (Result& row : rows) {
      row.run = run_.id;
      row.size_class = job.planned.size_class;
      row.origins = job.planned.origins;
      if (benchmark.probe) row.timing.clear();
      if (options_.gpu.busy == true) mark_busy(row);
      for (const Plugin& plugin : plan_.plugins) {
        if (plugin.impl != row.impl) continue;
        row.plugin = plugin.typed;
        row.notes.push_back("plugin: " + plugin.typed);
      }
      ceilings_.learn(row);
      ceilings_.score(cost, row);
      row.steps = job.planned.steps;
      for (StepUse& use : row.steps) use.floor_us = ceilings_.floor_us(cost).value_or(0);
    }
    writer_.append(rows);
    outcome_.results.insert(outcome_.results.end(), rows.begin(), rows.end());
  }

  const Plan& plan_;
  const SweepOptions& options_;
  ResultSet& outcome_;
  ResultsWriter writer_;
  Ceilings ceilings_;
  RunInfo run_;
  std::list<LoadablePlugin> loadable_;
  std::map<std::string, std::string> plugin_files_;
  std::map<std::string, Earlier> earlier_;
  bool redoes_busy_rows_ = false;
  bool redoes_other_builds_ = false;
  std::set<std::string> planned_keys_;
  std::vector<Job> jobs_;
  std::map<std::string, std::string> missing_;
  std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace

void run_sweep(const Plan& plan, const SweepOptions& options, ResultSet& outcome) {
  Sweep(plan, options, outcome).run();
}

}  // namespace warpgauge
