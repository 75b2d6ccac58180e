#include "core/json.hpp"

#include "core/format.hpp"
#include "report/write/writers.hpp"
#include "results/check_rows.hpp"
#include "results/check_warnings.hpp"
#include "results/peers.hpp"
#include "results/steps.hpp"

namespace warpgauge::report {
namespace {

/// One element a line, dumped as it is made, so that no tree of all the rows is ever held.
template <class Items, class ToJson>
void write_array(std::string& text, std::string_view key, const Items& items,
                 const ToJson& json_of) {
  text += fmt::format(",\n  \"{}\": [", key);
  for (const auto& item : items) {
    text += &item == &items.front() ? "\n    " : ",\n    ";
    text += dump_json(json_of(item));
  }
  text += items.empty() ? "]" : "\n  ]";
}

/// The ids of their runs.
std::vector<std::string> passed_checks(const ResultSet& results) {
  std::vector<std::string> ids;
  for (const RunInfo& run : results.runs) {
    if (health::is_check(run) && !run.check) ids.push_back(run.id);
  }
  return ids;
}

std::vector<Json> standings(const std::vector<RunRows>& runs) {
  std::vector<Json> all;
  for (const RunRows& run : runs) {
    if (const auto standing = standing_of_operators({&run})) {
      all.push_back({{"run", run.id},
                     {"cases", standing->cases},
                     {"geomean_ratio", standing->geomean},
                     {"lowest_ratio", standing->lowest}});
    }
  }
  return all;
}

std::vector<Json> steps_in(const std::vector<RunRows>& runs) {
  std::vector<Json> all;
  for (const RunRows& run : runs) {
    for (const StepTable& step : steps_of(run))
      all.emplace_back(Json{{"run", run.id}}).update(step_json(step));
  }
  return all;
}

}  // namespace

std::string write_json(const ResultSet& results) {
  const std::vector<RunRows> runs = group_by_run(results);
  const Comparisons comparisons = compare_with_best_peers(runs);
  std::string text = fmt::format("{{\n  \"format\": {}", kResultFormat);
  write_array(text, "runs", results.runs, [](const RunInfo& run) { return to_json(run); });
  write_array(text, "results", results.results, [&](const Result& row) {
    Json json = to_json(row);
    if (const auto found = comparisons.find(&row); found != comparisons.end()) {
      json["best_peer"] = found->second.peer->impl;
      json["ratio_to_best_peer"] = found->second.ratio;
      json["verdict"] = to_string(found->second.verdict);
    }
    json["repeat_command"] = repeat_command(row);
    return json;
  });
  write_array(text, "operators_against_best_peer", standings(runs),
              [](const Json& each) { return each; });
  write_array(text, "steps", steps_in(runs), [](const Json& each) { return each; });
  write_array(text, "passed_checks", passed_checks(results),
              [](const std::string& id) { return Json(id); });
  write_array(text, "warnings", all_warnings(results),
              [](const std::string& line) { return Json(line); });
  text += "\n}\n";
  return text;
}

}  // namespace warpgauge::report
