// Each line holds a whole result and its whole run, so that lines can be sorted, filtered and
// still be read back. docs/results.md lists the columns.

#include <cmath>
#include <set>
#include <unordered_map>

#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "report/write/writers.hpp"
#include "results/csv/cells.hpp"
#include "results/csv/columns.hpp"
#include "results/peers.hpp"

namespace warpgauge::report {
namespace {

/// One line of cells, and the header too if asked. Naming a column where its cell is made keeps
/// the two from drifting apart.
class Line {
 public:
  explicit Line(std::vector<std::string>* names = nullptr) : names_(names) {}

  void text(std::string_view name, std::string_view value) { add(name, text_cell(value)); }

  /// A time in an unusual form is marked, to tell it from one that a spreadsheet has rewritten.
  void time(std::string_view name, std::string_view value) {
    add(name, text_cell(value, !value.empty() && !is_utc_stamp(value)));
  }

  void integer(std::string_view name, std::optional<int64_t> value) {
    add(name, value ? std::to_string(*value) : "");
  }

  /// The shortest digits that read back as the same double.
  void number(std::string_view name, std::optional<double> value) {
    const std::string digits = value ? fmt::format("{}", *value) : "";
    add(name, value && !std::isfinite(*value) ? text_cell(digits) : digits);
  }

  /// A list or a map, as JSON. That keeps the types, and no spreadsheet rewrites its numbers.
  template <class T>
  void json(std::string_view name, const T& value) {
    // In ASCII, or printable() could put an escape in it that JSON does not have.
    text(name,
         value.empty() ? "" : Json(value).dump(-1, ' ', true, Json::error_handler_t::replace));
  }

  /// Ends the line as RFC 4180 has it.
  void move_to(std::string& csv) {
    cells_.pop_back();
    csv.append(cells_).append("\r\n");
    cells_.clear();
  }

 private:
  void add(std::string_view name, std::string_view cell) {
    if (names_ != nullptr) names_->emplace_back(name);
    cells_.append(cell).append(",");
  }

  std::vector<std::string>* names_;
  std::string cells_;
};

template <class T>
std::optional<T> if_known(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

void add_outcome(Line& line, const Result& row, const Comparison* comparison) {
  line.text("benchmark", row.benchmark);
  line.text("impl", row.impl);
  for (const char* name : {"dtype", "shape"}) {
    const Value* value = row.params.find(name);
    line.text(name, value == nullptr ? "" : to_string(*value));
  }
  line.text("status", row.benchmark.empty() ? "" : to_string(row.status));
  line.text("timing", row.timing);
  for (const char* name : kUsualMetrics) line.number(name, row.find_metric(name));
  const bool compared = comparison != nullptr;
  line.text("best_peer", compared ? comparison->peer->impl : "");
  line.number("ratio_to_best_peer", compared ? std::optional(comparison->ratio) : std::nullopt);
  line.text("verdict", compared ? to_string(comparison->verdict) : "");
  line.text("reason", row.reason);
  line.text("repeat_command", row.benchmark.empty() ? "" : repeat_command(row));
}

void add_details(Line& line, const Result& row) {
  line.json("params", to_json(row.params));
  line.json("settings", to_json(row.settings));
  line.text("size_class", row.size_class);
  Json origins = Json::array();
  for (const Origin& origin : row.origins) origins.push_back(to_json(origin));
  line.json("origins", origins);
  line.json("notes", row.notes);
  line.text("asked_timing", row.asked_timing);
  line.text("primary", row.primary);
  line.text("better", row.better);
  line.json("samples", row.samples);
  line.json("throttled_samples", row.throttled_samples);
  line.json("throttle_reasons", row.throttle_reasons);
  const bool wrong = row.mismatch.has_value();
  const Mismatch bad = row.mismatch.value_or(Mismatch{});
  line.text("mismatch_tensor", bad.tensor);
  line.integer("mismatch_index", if_known(wrong, bad.index));
  line.number("mismatch_expected", if_known(wrong, bad.expected));
  line.number("mismatch_found", if_known(wrong, bad.found));
  line.number("mismatch_max_error", if_known(wrong, bad.max_error));
}

void add_run(Line& line, const std::string& id, const RunInfo* described) {
  static const RunInfo unknown;
  const RunInfo& run = described == nullptr ? unknown : *described;
  const DeviceInfo& device = run.device;
  const auto if_given = [](auto figure) { return if_known(figure > 0, figure); };
  line.text("run", id);
  line.time("started", run.started);
  line.text("host", run.host);
  line.text("device_name", device.name);
  line.integer("device_index", if_known(described != nullptr, device.index));
  line.text("device_uuid", device.uuid);
  line.text("device_arch", device.arch);
  line.integer("device_sms", if_given(device.sms));
  line.integer("device_memory_bytes", if_given(device.memory_bytes));
  line.integer("device_l2_bytes", if_given(device.l2_bytes));
  line.number("device_max_clock_mhz", if_given(device.max_clock_mhz));
  line.number("device_memory_clock_mhz", if_given(device.memory_clock_mhz));
  line.integer("device_memory_bus_bits", if_given(device.memory_bus_bits));
  line.json("software", to_json(run.software));
  line.json("command", run.command);
  line.text("version", run.version);
  line.text("commit", run.commit);
  line.integer("format", kResultFormat);
}

void add_probe(Line& line, const Result& row) {
  line.text("axis", row.axis);
  line.integer("axis_value", axis_value(row));
  line.text("finding", row.finding);
  line.text("sass", row.sass);
  line.json("case", row.whole
                        ? Json{{"params", to_json(row.whole->params)}, {"rows", row.whole->rows}}
                        : Json());
}

void add_facts(Line& line, const Result& row) {
  const Json facts = row.benchmark.empty() ? Json::object() : facts_json(row);
  for (const char* name : {"kind", "role"}) line.text(name, facts.value(name, ""));
  line.json("flags", facts.value("flags", Json()));
  line.text("plugin", row.plugin);
}

Json exact_metrics(const Result& row) {
  Json exact = Json::object();
  auto& members = exact.get_ref<Json::object_t&>();
  for (const auto& [name, value] : row.metrics) {
    if (std::isfinite(value)) members.emplace_back(name, value);
  }
  return exact;
}

std::set<std::string> other_metrics(const ResultSet& results) {
  std::set<std::string> names;
  for (const Result& row : results.results) {
    for (const auto& [name, value] : row.metrics) names.insert(name);
  }
  for (const char* name : kUsualMetrics) names.erase(name);
  return names;
}

}  // namespace

std::string write_csv(const ResultSet& results) {
  const Comparisons comparisons = compare_with_best_peers(group_by_run(results));
  const std::set<std::string> others = other_metrics(results);
  std::unordered_map<std::string_view, const RunInfo*> runs;
  for (const RunInfo& run : results.runs) runs.try_emplace(run.id, &run);

  const auto fill = [&](Line& line, const Result& row) {
    const auto comparison = comparisons.find(&row);
    const auto run = runs.find(row.run);
    add_outcome(line, row, comparison == comparisons.end() ? nullptr : &comparison->second);
    add_details(line, row);
    const RunInfo* info = run == runs.end() ? nullptr : run->second;
    add_run(line, row.run, info);
    add_probe(line, row);
    line.json(kCornerColumn, row.corner);
    const CheckOutcome check = info != nullptr && info->check ? *info->check : CheckOutcome{};
    line.text(kVerdictColumn, check.verdict);
    line.text(kEvidenceColumn, check.evidence);
    line.json(kExactColumn, exact_metrics(row));
    add_facts(line, row);
    line.json("board", info == nullptr || info->board.empty() ? Json() : to_json(info->board));
    line.json("steps", to_json(row.steps));
    for (const std::string& name : others) {
      line.number(std::string(kMetricPrefix) + name, row.find_metric(name));
    }
  };
  std::vector<std::string> names;
  Line blank(&names);
  fill(blank, {});

  std::string csv;
  Line line;
  for (const std::string& name : names) line.text(name, name);
  line.move_to(csv);
  std::set<std::string_view> written;
  for (const Result& row : results.results) {
    fill(line, row);
    line.move_to(csv);
    written.insert(row.run);
  }
  // A card that is too broken to measure has a verdict, and no result.
  for (const RunInfo& run : results.runs) {
    if (!written.insert(run.id).second) continue;
    fill(line, {.run = run.id});
    line.move_to(csv);
  }
  return csv;
}

}  // namespace warpgauge::report
