#include "report/views/operators/cases.hpp"

#include <unordered_map>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {
namespace {

/// Equal for the runs of one build, with the same software, on one card. A run that does not say
/// which card it had stands alone.
std::string card_key(const RunRows& run) {
  if (run.info == nullptr || run.info->device.uuid.empty()) return run.id;
  const RunInfo& info = *run.info;
  return join({info.device.name, info.device.uuid, info.version, info.commit, info.software.key()},
              "\n");
}

/// By card_key. Those that would read alike are told apart by their first run.
std::unordered_map<std::string, std::string> card_names(const std::vector<RunRows>& runs) {
  std::unordered_map<std::string, const RunRows*> first_runs;
  std::unordered_map<std::string, size_t> uses;
  for (const RunRows& run : runs) {
    if (first_runs.try_emplace(card_key(run), &run).second) ++uses[describe_run(run)];
  }
  std::unordered_map<std::string, std::string> names;
  for (const auto& [key, run] : first_runs) {
    const std::string name = describe_run(*run);
    names[key] = uses[name] == 1 ? name : tr("{} (run {})", name, run->id);
  }
  return names;
}

/// Stands in for the mode of a case that failed before it was timed.
std::string asked_timing(const RunRows& run) {
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    for (const Result* row : benchmark.rows) {
      if (!row->asked_timing.empty()) return row->asked_timing;
      if (!row->timing.empty()) return row->timing;
    }
  }
  return {};
}

std::string name_setup(std::string card, const std::string& timing, const Params& settings) {
  if (!timing.empty()) card += tr("; ") + tr("{} timing", timing);
  if (!settings.empty()) card += tr("; ") + to_string(settings);
  return card;
}

void mark_repeats(std::vector<OperatorCase>& cases) {
  std::unordered_map<std::string, OperatorCase*> firsts;
  for (OperatorCase& each : cases) {
    const Result& row = each.first();
    const auto [first, is_new] = firsts.try_emplace(
        fmt::format("{}\n{}\n{}", each.setup, row.benchmark, row.params.key()), &each);
    if (!is_new) each.is_repeated = first->second->is_repeated = true;
  }
}

}  // namespace

std::vector<OperatorCase> operator_cases(const ResultSet& results) {
  std::vector<RunRows> runs = group_by_run(results);
  const auto is_no_kernel = [](const BenchmarkRows& rows) {
    return rows.kind != BenchmarkKind::kernel;
  };
  for (RunRows& run : runs) std::erase_if(run.benchmarks, is_no_kernel);
  std::erase_if(runs, [](const RunRows& run) { return run.benchmarks.empty(); });
  const auto names = card_names(runs);
  std::unordered_map<std::string, size_t> setups;
  std::vector<OperatorCase> cases;
  for (RunRows& run : runs) {
    const std::string card = card_key(run);
    const std::string asked = asked_timing(run);
    for (BenchmarkRows& benchmark : run.benchmarks) {
      for (Case& each : benchmark.cases) {
        const std::string timing = each.timing.empty() ? asked : each.timing;
        const Params& settings = each.rows.front()->settings;
        const std::string key = join({card, timing, settings.key()}, "\n\n");
        cases.push_back({.measured = std::move(each),
                         .run = run.info,
                         .setup = setups.try_emplace(key, setups.size()).first->second,
                         .setup_name = name_setup(names.at(card), timing, settings)});
      }
    }
  }
  mark_repeats(cases);
  return cases;
}

std::vector<Cases> by_setup(const Cases& cases) {
  return split_by(cases, [](const OperatorCase& each) { return std::to_string(each.setup); });
}

std::vector<Cases> by_operator(const Cases& cases) {
  return split_by(cases, [](const OperatorCase& each) { return each.first().benchmark; });
}

std::vector<Cases> by_type(const Cases& cases) { return split_by(cases, type_of); }

std::string type_of(const OperatorCase& each) {
  const Params& params = each.first().params;
  std::vector<std::string> parts;
  for (const char* name : {"dtype", "format", "data", "algorithm"}) {
    if (const Value* value = params.find(name)) parts.push_back(to_string(*value));
  }
  if (const Value* layer = params.find("layer"); layer != nullptr && to_string(*layer) == "token")
    parts.emplace_back(tr("a whole token"));
  parts.push_back(describe_arithmetic(params));
  return join_known(parts, tr(", "));
}

Rows rows_of(const Cases& cases) {
  Rows rows;
  for (const OperatorCase* each : cases) {
    rows.insert(rows.end(), each->measured.rows.begin(), each->measured.rows.end());
  }
  return rows;
}

}  // namespace warpgauge::report
