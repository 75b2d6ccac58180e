// Reads a fleet's files a few at a time, and keeps of each only what is held against the others.

#include "verdict/fleet/reader.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>
#include <tuple>

#include "core/environment.hpp"
#include "core/json.hpp"
#include "core/results_file.hpp"
#include "core/results_search.hpp"
#include "core/text.hpp"
#include "results/check_rows.hpp"
#include "results/csv/reader.hpp"
#include "results/json_reader.hpp"
#include "results/references.hpp"
#include "results/sources.hpp"

namespace warpgauge::health {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<fs::path>;

/// The rows of every type in some files.
struct Stored {
  ResultSet results;
  std::map<std::string, StoredVerdict> verdicts;
  std::map<std::string, Launch> launches;
  std::vector<Grade> file_grades;  ///< For each run, the verdict that its file ends with.

  void take_row(const Json& row) try {
    const Json type = row.value("type", Json());
    if (type == "check") {
      const auto [grade, why] = read_verdict(row);
      const StoredVerdict verdict{grade, why, row.value("host_gpus", size_t{0})};
      // Where two copies of a run disagree, the worse verdict stands.
      StoredVerdict& kept = verdicts.try_emplace(row.at("run"), verdict).first->second;
      if (grade > kept.grade) kept = verdict;
    }
    if (type != "rank") return;
    if (!row.at("rank").is_number_integer() || !row.at("ranks").is_number_integer())
      throw usage_error("a rank must be a whole number");
    launches[row.at("run")] = {row.at("job"), row.at("rank"), row.at("ranks")};
  } catch (const Json::exception&) {
    throw usage_error("a check needs its run, and a rank its run, job, rank and ranks");
  }

  /// A report keeps with its run each check that was no pass.
  void read_report(const fs::path& file) {
    load_results(file, results);
    for (const RunInfo& run : results.runs) {
      if (!run.check) {
        if (is_check(run)) verdicts[run.id] = {Grade::pass, ""};
      } else if (run.check->verdict != kNoVerdict) {
        verdicts[run.id] = {parse_grade(run.check->verdict), run.check->evidence};
      }
    }
  }

  void read(const fs::path& file) {
    std::error_code ignored;
    const bool is_built_in = is_reference(file.string()) && !fs::exists(file, ignored);
    if (is_built_in ||
        (file.filename() != kResultsFileName && (is_json_report(file) || is_csv(file)))) {
      read_report(file);
    } else {
      read_results(file, results, [&](const Json& row) { take_row(row); });
    }
    // A recording drops its verdicts, and is made only of checks that did not fail.
    for (const RunInfo& run : results.runs) {
      if (is_check(run) && is_reference(run.id))
        verdicts.try_emplace(run.id, StoredVerdict{Grade::pass, ""});
    }
    refuse_published(results, file);
    if (results.runs.empty()) throw usage_error(printable(file.string()) + " holds no run");
    const auto last = verdicts.find(results.runs.back().id);
    file_grades.resize(results.runs.size(),
                       last == verdicts.end() ? Grade::absent : last->second.grade);
  }
};

/// One file may hold several GPUs, as when files are joined or a folder is used again.
std::map<std::string, GpuHistory> split_by_gpu(const Stored& stored) {
  std::vector<const RunInfo*> runs;
  runs.reserve(stored.results.runs.size());
  for (const RunInfo& run : stored.results.runs) runs.push_back(&run);
  // Of two as old, the later in a file comes last, or else that of the worse file.
  std::ranges::sort(runs, {}, [&](const RunInfo* run) {
    return std::tuple(run->started, stored.file_grades[run - stored.results.runs.data()], run);
  });
  std::map<std::string, GpuHistory> gpus;
  std::map<std::string, GpuHistory*> by_run;
  for (const RunInfo* run : runs) {
    const DeviceInfo& device = run->device;
    const std::string place = join({run->host, std::to_string(device.index), device.name}, " ");
    GpuHistory& gpu = gpus[device.uuid.empty() ? place : device.uuid];
    // A run that is there twice is in a copy of its file.
    const auto [known, is_new] = by_run.try_emplace(run->id, &gpu);
    if (known->second != &gpu) throw usage_error("two GPUs have the run " + quote(run->id));
    if (!is_new) continue;
    gpu.runs.push_back(run);
    if (stored.verdicts.contains(run->id)) gpu.verdicts[run->id] = stored.verdicts.at(run->id);
    if (stored.launches.contains(run->id)) gpu.launches[run->id] = stored.launches.at(run->id);
  }
  for (const Result& row : stored.results.results) {
    const auto gpu = by_run.find(row.run);
    if (gpu == by_run.end()) throw usage_error("it does not hold the run " + quote(row.run));
    gpu->second->rows[row.run].push_back(&row);
  }
  return gpus;
}

FleetResults read_members(const Files& files, RateJudge& rates) {
  Stored stored;
  for (const fs::path& file : files) stored.read(file);
  FleetResults read{.warnings = stored.results.warnings};
  with_context(printable(files.back().string()), [&] {
    for (const auto& [name, history] : split_by_gpu(stored))
      read.members.push_back(judge_member(history, rates));
  });
  return read;
}

/// A launch writes HOST/UUID/results.jsonl.
std::string host_by_path(const fs::path& file, const fs::path& folder) {
  const fs::path own = file.lexically_relative(folder).parent_path();
  return own.has_parent_path() ? own.parent_path().filename() : own;
}

/// Each list is read as if it were one file.
std::vector<FleetResults> read_each(const std::vector<Files>& lists, const fs::path& folder,
                                    RateJudge& rates) {
  std::vector<FleetResults> read(lists.size());
  std::atomic<size_t> next = 0;
  const auto read_some = [&] {
    for (size_t i = next++; i < lists.size(); i = next++) {
      try {
        read[i] = read_members(lists[i], rates);
      } catch (const std::exception& failure) {
        read[i].members = {{.host = host_by_path(lists[i].back(), folder),
                            .why = std::string("its results cannot be read: ") + failure.what()}};
      }
    }
  };
  // On a shared file system most of the time is spent waiting.
  const size_t most_readers = std::clamp(2 * usable_cores(), 4, 16);
  std::vector<std::jthread> readers(std::min(most_readers, lists.size()));
  for (std::jthread& reader : readers) reader = std::jthread(read_some);
  readers.clear();
  return read;
}

}  // namespace

FleetResults read_fleet(const fs::path& source, RateJudge& rates) {
  std::error_code ignored;
  if (!fs::is_directory(source, ignored)) return read_members({source}, rates);
  const FoundResults found = find_results(source);
  std::vector<Files> lists;
  lists.reserve(found.files.size());
  for (const fs::path& file : found.files) lists.push_back({file});
  std::vector<FleetResults> by_file = read_each(lists, source, rates);

  std::map<std::string, Files> files_of;
  for (size_t i = 0; i < by_file.size(); ++i) {
    for (const Member& member : by_file[i].members) {
      if (!member.uuid.empty()) files_of[member.uuid].push_back(found.files[i]);
    }
  }
  std::erase_if(files_of, [](const auto& gpu) { return gpu.second.size() == 1; });
  FleetResults fleet{.warnings = found.warnings};
  for (FleetResults& file : by_file) {
    std::ranges::move(file.warnings, std::back_inserter(fleet.warnings));
    for (Member& member : file.members) {
      if (!files_of.contains(member.uuid)) fleet.members.push_back(std::move(member));
    }
  }

  // A GPU that is in several files is read again, as if its runs were in one.
  std::set<Files> shared;
  for (const auto& [uuid, files] : files_of) shared.insert(files);
  lists.assign(shared.begin(), shared.end());
  std::vector<FleetResults> merged = read_each(lists, source, rates);
  for (size_t i = 0; i < merged.size(); ++i) {
    const bool is_unread = merged[i].members.size() == 1 && merged[i].members[0].uuid.empty();
    for (Member& member : merged[i].members) {
      const auto own = files_of.find(member.uuid);
      if (is_unread || (own != files_of.end() && own->second == lists[i]))
        fleet.members.push_back(std::move(member));
    }
  }
  std::ranges::sort(fleet.members, {}, [](const Member& member) {
    return std::tie(member.host, member.uuid, member.why);
  });
  return fleet;
}

}  // namespace warpgauge::health
