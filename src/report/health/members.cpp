// Reads a fleet's folders, and keeps of each only what is held against the others.

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/environment.hpp"
#include "core/health_rows.hpp"
#include "core/json.hpp"
#include "core/results_file.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "report/health/fleet.hpp"
#include "report/host_rows.hpp"

namespace warpgauge::health {
namespace {

namespace fs = std::filesystem;

std::optional<Figure> figure_of(const Result& row) {
  const auto value = row.find_metric(row.primary);
  if (!row.was_measured() || !value || *value <= 0 || row.find_metric(kElapsed))
    return std::nullopt;
  std::vector<std::string> words{row.benchmark, row.impl == "cuda" ? "" : row.impl,
                                 to_string(row.params), to_string(row.settings),
                                 row.timing == "steady" ? "" : row.timing};
  std::erase(words, "");
  Figure figure{.measurement = join(words, " "),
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

/// `run` gives no verdict, so its rows speak for it.
void judge_rows(const std::vector<Result>& rows, Member& member) {
  const auto failed = std::ranges::find_if(rows, is_failure, &Result::status);
  const auto is_busy = [](const Result& row) {
    return std::ranges::count(row.notes, kBusyNote) > 0;
  };
  if (failed != rows.end()) {
    member.grade = Grade::fail;
    member.why = failed->benchmark + " is " + to_string(failed->status) + ": " + failed->reason;
  } else if (std::ranges::any_of(rows, is_busy)) {
    member.why = kBusyNote;
  } else if (std::ranges::none_of(rows, &Result::was_measured)) {
    member.why = "nothing was measured";
  } else {
    member.grade = Grade::pass;
  }
}

void read_member(Member& member) {
  ResultSet results;
  std::map<std::string, Json> verdicts;
  std::string last_launched;
  read_results(member.file, results, [&](std::string_view line) {
    const Json row = parse_json(line);
    const Json type = row.value("type", Json());
    if (type == "check") verdicts[row.at("run")] = row;
    if (type != "rank") return;
    member.launches.push_back({row.at("job"), row.at("rank"), row.at("ranks")});
    last_launched = row.at("run");
  });
  if (results.runs.empty()) throw usage_error(printable(member.file.string()) + " holds no run");
  const RunInfo& run = results.runs.back();
  member.host = run.host;
  member.model = run.device.name;
  member.uuid = run.device.uuid;
  member.started = run.started;
  member.was_launched = last_launched == run.id;
  const bool is_check =
      verdicts.contains(run.id) || (run.command.size() > 1 && run.command[1] == "check");
  // A resumed run's rows are spread over several starts.
  if (is_check)
    std::erase_if(results.results, [&](const Result& row) { return row.run != run.id; });
  if (verdicts.contains(run.id)) {
    take_verdict(verdicts.at(run.id), member);
  } else if (is_check) {
    member.why = "the check left no verdict";
  } else {
    judge_rows(results.results, member);
  }
  if (member.why == kBusyNote) return;
  std::map<std::string, Figure> latest;
  for (const Result& row : results.results) {
    if (auto figure = figure_of(row)) latest.insert_or_assign(figure->measurement, *figure);
  }
  for (auto& [name, figure] : latest) member.figures.push_back(std::move(figure));
}

}  // namespace

std::vector<Member> read_members(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error))
    throw usage_error(printable(folder.string()) + " is not a folder");
  const std::vector<fs::path> files = find_results_files(folder, 3);
  if (files.empty())
    throw usage_error(printable(folder.string()) + " holds no " + kResultsFileName);

  std::vector<Member> members(files.size());
  std::atomic<size_t> next = 0;
  const auto read_some = [&] {
    for (size_t i = next++; i < files.size(); i = next++) {
      members[i].file = files[i];
      try {
        read_member(members[i]);
      } catch (const std::exception& failure) {
        members[i] = {.file = files[i],
                      .host = files[i].parent_path().parent_path().filename(),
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
