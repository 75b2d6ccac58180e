// Reads a fleet's folders, and keeps of each only what is held against the others.

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "core/environment.hpp"
#include "core/health_rows.hpp"
#include "core/json.hpp"
#include "core/results_file.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "core/user_rows.hpp"
#include "report/describe.hpp"
#include "report/health/fleet.hpp"
#include "report/host_rows.hpp"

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

void take_verdict(const Json& row, Member& member) {
  member.grade = parse_grade(row.at("verdict").get<std::string>());
  if (member.grade == Grade::pass) return;
  std::vector<std::string> reasons;
  for (const Json& finding : row.value("findings", Json::array())) {
    if (finding.at("verdict") != row.at("verdict") || finding.at("evidence") == "not run") continue;
    reasons.push_back(finding.at("part").get<std::string>() + ": " +
                      finding.at("evidence").get<std::string>());
  }
  member.why = join(reasons, "; ");
}

using LatestRows = std::map<std::string, const Result*>;

bool is_busy(const Result& row) { return std::ranges::count(row.notes, kBusyNote) > 0; }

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
    take_verdict(verdicts.at(last_check), member);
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

Member read_member(const fs::path& file) {
  Member member;
  ResultSet results;
  std::map<std::string, Json> verdicts;
  std::string last_launched;
  read_results(file, results, [&](const Json& row) {
    const Json type = row.value("type", Json());
    if (type == "check") verdicts[row.at("run")] = row;
    if (type != "rank") return;
    if (!row.at("rank").is_number_integer() || !row.at("ranks").is_number_integer())
      throw usage_error("a rank must be a whole number");
    member.launches.push_back({row.at("job"), row.at("rank"), row.at("ranks")});
    last_launched = row.at("run");
  });
  if (results.runs.empty()) throw usage_error(printable(file.string()) + " holds no run");
  const RunInfo& run = results.runs.back();
  member.host = run.host;
  member.model = run.device.name;
  member.uuid = run.device.uuid;
  member.was_launched = last_launched == run.id;
  judge_member(results, verdicts, member);
  return member;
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

  std::vector<Member> members(files.size());
  std::atomic<size_t> next = 0;
  const auto read_some = [&] {
    for (size_t i = next++; i < files.size(); i = next++) {
      try {
        members[i] = read_member(files[i]);
      } catch (const std::exception& failure) {
        members[i] = {.host = *files[i].lexically_relative(folder).begin(),
                      .why = std::string("its results cannot be read: ") + failure.what()};
      }
    }
  };
  // On a shared file system most of the time is spent waiting.
  std::vector<std::jthread> readers(std::clamp(2 * usable_cores(), 4, 16));
  for (std::jthread& reader : readers) reader = std::jthread(read_some);
  readers.clear();
  return members;
}

}  // namespace warpgauge::health
