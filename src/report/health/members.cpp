// Reads a fleet's folders, and keeps of each only what is held against the others.

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>
#include <tuple>

#include "core/environment.hpp"
#include "core/health_rows.hpp"
#include "core/json.hpp"
#include "core/marks.hpp"
#include "core/results_file.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "core/user_rows.hpp"
#include "report/describe.hpp"
#include "report/health/fleet.hpp"
#include "report/health/verdicts.hpp"
#include "report/run_spread.hpp"

namespace warpgauge::health {
namespace {

namespace fs = std::filesystem;

/// A folder that cannot be listed stands for the results that it may hold.
void find_files(const fs::path& folder, int depth, std::vector<fs::path>& files) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error || fs::exists(folder / kResultsFileName, error) || error)
    files.push_back(folder / kResultsFileName);
  for (const auto& entry : depth > 0 ? entries : fs::directory_iterator()) {
    if (entry.is_directory(error)) find_files(entry.path(), depth - 1, files);
  }
}

/// Equal for the rows of one measurement, in any run.
std::string name_of(const Result& row) {
  const std::vector<std::string> words{row.benchmark, row.impl == "cuda" ? "" : row.impl,
                                       to_string(row.params), to_string(row.settings),
                                       row.timing == "steady" ? "" : row.timing};
  return report::join_known(words, " ");
}

std::optional<Figure> figure_of(const std::string& name, const Result& row) {
  const auto value = row.find_metric(row.primary);
  if (!row.was_measured() || !value || *value <= 0) return std::nullopt;
  Figure figure{.measurement = name,
                .metric = row.primary,
                .higher_is_better = row.better == "higher",
                .depends_on_host = report::depends_on_host(row) || row.timing == "host",
                .value = *value,
                .at_best = *value};
  if (!row.samples.empty()) {
    const Estimate spread = estimate(row.samples);
    figure.at_best *= (figure.higher_is_better ? spread.high : spread.low) / spread.median;
  }
  return figure;
}

using LatestRows = std::map<std::string, const Result*>;

/// `run` gives no verdict, so its rows speak for it. Those of peers and plugins may fail for their
/// software's sake.
std::pair<Grade, std::string> judge_rows(const LatestRows& rows) {
  const auto is_of_plugin = [](const std::string& note) { return note.starts_with(kPluginNote); };
  std::pair<Grade, std::string> verdict{Grade::untested, "nothing was measured"};
  for (const auto& [name, row] : rows) {
    if (is_failure(row->status) && !is_peer(row->impl) &&
        std::ranges::none_of(row->notes, is_of_plugin))
      return {Grade::fail, name + " is " + to_string(row->status) + ": " + row->reason};
    if (is_busy(*row)) verdict = {Grade::untested, kBusyNote};
    if (row->was_measured() && verdict.second != kBusyNote) verdict = {Grade::pass, ""};
  }
  return verdict;
}

/// By the last check and by the latest row of each case that `run` has measured, whichever is
/// worse.
void judge_member(const ResultSet& results, const std::map<std::string, Json>& verdicts,
                  Member& member) {
  std::set<std::string> checks;
  std::string last_check;
  for (const RunInfo& run : results.runs) {
    if (verdicts.contains(run.id) || (run.command.size() > 1 && run.command[1] == "check"))
      checks.insert(last_check = run.id);
  }
  LatestRows of_runs;
  LatestRows all;
  for (const Result& row : results.results) {
    const bool is_check = checks.contains(row.run);
    if (row.find_metric(kElapsed) || (is_check && row.run != last_check)) continue;
    const std::string name = name_of(row);
    all[name] = &row;
    if (!is_check) of_runs[name] = &row;
  }
  if (verdicts.contains(last_check)) {
    std::tie(member.grade, member.why) = read_verdict(verdicts.at(last_check));
  } else {
    member.why = "the check left no verdict";
  }
  if (const auto [grade, why] = judge_rows(of_runs);
      checks.empty() || (!of_runs.empty() && grade > member.grade)) {
    member.grade = grade;
    member.why = why;
  }
  for (const auto& [name, row] : all) {
    if (auto figure = figure_of(name, *row); figure && !is_busy(*row))
      member.figures.push_back(std::move(*figure));
  }
}

/// `files` are those of one GPU, the oldest first.
Member read_member(const std::vector<fs::path>& files) {
  Member member;
  ResultSet results;
  std::map<std::string, Json> verdicts;
  std::string last_launched;
  const auto take_row = [&](const Json& row) {
    const Json type = row.value("type", Json());
    if (type == "check") verdicts[row.at("run")] = row;
    if (type != "rank") return;
    if (!row.at("rank").is_number_integer() || !row.at("ranks").is_number_integer())
      throw usage_error("a rank must be a whole number");
    member.launches.push_back({row.at("job"), row.at("rank"), row.at("ranks")});
    last_launched = row.at("run");
  };
  for (const fs::path& file : files) read_results(file, results, take_row);
  if (results.runs.empty()) throw usage_error(printable(files.back().string()) + " holds no run");
  const RunInfo& run = results.runs.back();
  member.host = run.host;
  member.model = run.device.name;
  member.uuid = run.device.uuid;
  member.started = run.started;
  member.was_launched = last_launched == run.id;
  judge_member(results, verdicts, member);
  return member;
}

/// For each GPU, its places in `members`, the oldest first. Of two as old, the worse comes last.
std::vector<std::vector<size_t>> places_by_gpu(const std::vector<Member>& members) {
  std::vector<std::vector<size_t>> gpus;
  std::map<std::string, size_t> by_uuid;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto [known, is_new] = by_uuid.try_emplace(members[i].uuid, gpus.size());
    (is_new || members[i].uuid.empty() ? gpus.emplace_back() : gpus[known->second]).push_back(i);
  }
  const auto order = [&](size_t i) { return std::tuple(members[i].started, members[i].grade, i); };
  for (std::vector<size_t>& places : gpus) std::ranges::sort(places, {}, order);
  return gpus;
}

/// Each list is read as one GPU's.
std::vector<Member> read_each(const std::vector<std::vector<fs::path>>& lists,
                              const fs::path& folder) {
  std::vector<Member> members(lists.size());
  std::atomic<size_t> next = 0;
  const auto read_some = [&] {
    for (size_t i = next++; i < lists.size(); i = next++) {
      try {
        members[i] = read_member(lists[i]);
      } catch (const std::exception& failure) {
        members[i] = {.host = *lists[i].back().lexically_relative(folder).begin(),
                      .why = std::string("its results cannot be read: ") + failure.what()};
      }
    }
  };
  // On a shared file system most of the time is spent waiting.
  const size_t most_readers = std::clamp(2 * usable_cores(), 4, 16);
  std::vector<std::jthread> readers(std::min(most_readers, lists.size()));
  for (std::jthread& reader : readers) reader = std::jthread(read_some);
  readers.clear();
  return members;
}

}  // namespace

std::vector<Member> read_members(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error))
    throw usage_error(printable(folder.string()) + " is not a folder");
  std::vector<fs::path> files;
  find_files(folder, 3, files);
  std::ranges::sort(files);
  if (files.empty())
    throw usage_error(printable(folder.string()) + " holds no " + kResultsFileName);

  std::vector<std::vector<fs::path>> lists(files.size());
  for (size_t i = 0; i < files.size(); ++i) lists[i] = {files[i]};
  std::vector<Member> members = read_each(lists, folder);
  const std::vector<std::vector<size_t>> gpus = places_by_gpu(members);

  // A GPU that is in several folders is read again, as if its runs were in one.
  lists.clear();
  for (const std::vector<size_t>& places : gpus) {
    if (places.size() == 1) continue;
    std::vector<fs::path>& list = lists.emplace_back();
    for (const size_t place : places) list.push_back(files[place]);
  }
  std::vector<Member> merged = read_each(lists, folder);
  std::vector<Member> by_gpu;
  by_gpu.reserve(gpus.size());
  auto next_merged = merged.begin();
  for (const std::vector<size_t>& places : gpus)
    by_gpu.push_back(std::move(places.size() == 1 ? members[places.front()] : *next_merged++));
  return by_gpu;
}

}  // namespace warpgauge::health
