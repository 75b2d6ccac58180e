// A comparison for programs. docs/compare.md lists the keys, which are the columns of the CSV too.

#include <array>

#include "core/json.hpp"
#include "core/text.hpp"
#include "report/views/compare/changes.hpp"
#include "results/csv/cells.hpp"
#include "verdict/compare/means.hpp"

namespace warpgauge::report {
namespace {

/// The version of these keys.
constexpr int kChangesFormat = 1;

/// In the order of Gate.
constexpr std::array kGateNames{"passed", "failed", "nothing_compared", "not_judged"};

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json row_json(const RowChange& change) {
  const Result& row = change.row();
  const auto parameter = [&](const char* name) {
    const Value* value = row.params.find(name);
    return value == nullptr ? Json() : Json(to_string(*value));
  };
  const auto status = [](const Result* side) {
    return side == nullptr ? Json() : Json(to_string(side->status));
  };
  const auto reason = [](const Result* side) {
    return side == nullptr ? Json() : or_null(side->reason);
  };
  const auto settings = [](const Result* side) {
    return side == nullptr ? Json() : to_json(side->settings);
  };
  const auto run = [](const Result* side) { return side == nullptr ? Json() : or_null(side->run); };
  Json changed = Json::object();
  for (const auto& [metric, a, b] : change.changed) {
    changed[metric] = {{"a", or_null(a)}, {"b", or_null(b)}};
  }
  return {{"benchmark", row.benchmark},
          {"impl", row.impl},
          {"dtype", parameter("dtype")},
          {"shape", parameter("shape")},
          {"timing", or_null(row.timing)},
          {"verdict", name_of(change.outcome)},
          {"regression", change.regression},
          {"metric", or_null(change.primary.metric)},
          {"a", or_null(change.primary.a)},
          {"b", or_null(change.primary.b)},
          {"time_ratio", or_null(change.time_ratio)},
          {"error_a", or_null(change.error_a)},
          {"error_b", or_null(change.error_b)},
          {"status_a", status(change.a)},
          {"status_b", status(change.b)},
          {"reason_a", reason(change.a)},
          {"reason_b", reason(change.b)},
          {"params", to_json(row.params)},
          {"settings_a", settings(change.a)},
          {"settings_b", settings(change.b)},
          {"changed", changed},
          {"notes", notes_on(change)},
          {"repeat_command", repeat_command(row)},
          {"spread", or_null(change.spread)},
          {"run_a", run(change.a)},
          {"run_b", run(change.b)}};
}

Json side_json(const Side& side) {
  Json runs = Json::array();
  for (const RunInfo& run : side.results.runs) runs.push_back(to_json(run));
  return {{"source", side.name}, {"runs", runs}};
}

std::string csv_cell(const Json& value) {
  if (value.is_string()) return text_cell(value.get<std::string>());
  if (value.empty()) return {};
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return value.is_structured() ? text_cell(text) : text;
}

}  // namespace

std::string write_changes_csv(const Changes& changes) {
  const Result blank;
  const Json columns = row_json({.a = &blank});
  std::vector<std::string> cells;
  for (const auto& column : columns.items()) cells.push_back(column.key());
  std::string csv = join(cells, ",") + "\r\n";
  for (const RowChange& change : changes.rows) {
    cells.clear();
    for (const Json& value : row_json(change)) cells.push_back(csv_cell(value));
    csv += join(cells, ",") + "\r\n";
  }
  return csv;
}

std::string write_changes_json(const Changes& changes) {
  Json counts = Json::object();
  for (int i = 0; i <= static_cast<int>(Outcome::only_b); ++i) {
    const auto outcome = static_cast<Outcome>(i);
    counts[name_of(outcome)] = changes.count(outcome);
  }
  Json differences = Json::array();
  for (const auto& [name, a, b] : find_differences(changes)) {
    differences.push_back({{"name", name}, {"a", or_null(a)}, {"b", or_null(b)}});
  }
  Json groups = Json::array();
  for (const GroupMean& mean : means_by_group(changes)) {
    groups.push_back({{"group", mean.group},
                      {"peers", mean.of_peers},
                      {"speedup", mean.speedup},
                      {"benchmarks", mean.benchmarks},
                      {"rows", mean.rows.size()}});
  }
  const CompareRules& rules = changes.rules;
  Json json{{"format", kChangesFormat},
            {"a", side_json(*changes.a)},
            {"b", side_json(*changes.b)},
            {"min_effect", rules.minimum_effect},
            {"fail_on_regression", or_null(rules.limit)},
            {"only", rules.benchmarks.empty() ? Json() : Json(rules.benchmarks)},
            {"gate", rules.limit ? Json(kGateNames.at(static_cast<size_t>(changes.gate))) : Json()},
            {"regressions", changes.regressions()},
            {"counts", counts},
            {"groups", groups},
            {"differences", differences},
            {"warnings", warnings_of(changes)},
            {"rows", Json::array()}};
  for (const RowChange& change : changes.rows) json["rows"].push_back(row_json(change));
  return dump_json(json, 2) + "\n";
}

}  // namespace warpgauge::report
