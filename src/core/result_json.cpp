// The rows of results.jsonl, to and from JSON. docs/results.md describes the format.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "core/checkup.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/marks.hpp"
#include "core/migration.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

constexpr std::array kKindNames{"kernel", "probe", "ceiling"};
constexpr std::array kRoleNames{"ours", "peer", "user"};
constexpr std::array kFlagNames{"busy",  "launch_bound", "above_limit",
                                "lossy", "emulated",     "unpaged"};

/// The library would cast any number to an integer, whether it fits or not.
template <class T>
bool fits(const Json& json) {
  if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    return std::ranges::all_of(json, fits<int64_t>);
  } else if constexpr (std::is_integral_v<T>) {
    const double value = json.is_number() ? json.get<double>() : 0;
    return value == std::trunc(value) &&
           std::abs(value) < std::exp2(std::numeric_limits<T>::digits);
  }
  return true;
}

/// Leaves `field` as it is where the key is absent or null.
template <class T>
void read(const Json& json, const char* key, T& field) {
  const auto found = json.find(key);
  if (found == json.end() || found->is_null()) return;
  if constexpr (std::is_same_v<T, Params>) {
    field = with_context(fmt::format("key '{}'", key), [&] { return params_from_json(*found); });
  } else {
    if (!fits<T>(*found))
      throw usage_error(fmt::format("key '{}' must be a whole number, within range", key));
    try {
      field = found->get<T>();
    } catch (const Json::exception&) {
      throw usage_error(fmt::format("key '{}' holds the wrong kind of value", key));
    }
  }
}

template <class Enum, size_t N>
void read_choice(const Json& json, const char* key, const std::array<const char*, N>& names,
                 Enum& field) {
  std::string text = names.at(static_cast<size_t>(field));
  read(json, key, text);
  const auto* name = std::ranges::find(names, text);
  if (name == names.end()) throw usage_error(unknown_name(key, text, {names.begin(), names.end()}));
  field = static_cast<Enum>(name - names.begin());
}

/// A flag that this build does not know is ignored, as a key is.
std::set<RowFlag> read_flags(const Json& json) {
  std::vector<std::string> given;
  read(json, "flags", given);
  std::set<RowFlag> flags;
  for (size_t i = 0; i < kFlagNames.size(); ++i) {
    if (std::ranges::count(given, kFlagNames.at(i)) > 0) flags.insert(static_cast<RowFlag>(i));
  }
  return flags;
}

std::string required_text(const Json& json, const char* key) {
  std::string text;
  read(json, key, text);
  if (text.empty()) throw usage_error(fmt::format("key '{}' is missing", key));
  return text;
}

Json member(const Json& json, const char* key, const Json& empty) {
  const auto found = json.find(key);
  if (found == json.end() || found->is_null()) return empty;
  if (found->type() == empty.type()) return *found;
  throw usage_error(fmt::format("key '{}' must be an {}", key, empty.type_name()));
}

template <class T>
void write_unless_empty(Json& json, const char* key, const T& field) {
  if (!field.empty()) json[key] = field;
}

/// Strict JSON has no NaN or infinity, and a wrong output often holds them.
Json any_number(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

double any_number(const Json& json, const char* key) {
  const Json value = json.value(key, Json());
  if (value.is_number()) return value.get<double>();
  if (value == "inf") return std::numeric_limits<double>::infinity();
  if (value == "-inf") return -std::numeric_limits<double>::infinity();
  return std::numeric_limits<double>::quiet_NaN();
}

/// A sample that is not finite would be written as null, which makes the row unreadable.
void write_samples(Json& json, const Result& result) {
  const std::set<int64_t> flagged(result.throttled_samples.begin(), result.throttled_samples.end());
  std::vector<double> samples;
  std::vector<int64_t> throttled;
  for (int64_t i = 0; i < std::ssize(result.samples); ++i) {
    if (!std::isfinite(result.samples[i])) continue;
    if (flagged.contains(i)) throttled.push_back(std::ssize(samples));
    samples.push_back(result.samples[i]);
  }
  json["samples"] = samples;
  write_unless_empty(json, "throttled_samples", throttled);
}

StepUse step_use_from_json(const Json& json) {
  StepUse use;
  StepInfo& step = use.step;
  step.model = required_text(json, "model");
  step.phase = required_text(json, "phase");
  read(json, "weights", step.weights);
  read(json, "left_out", step.left_out);
  read(json, "part", use.part);
  read(json, "floor_us", use.floor_us);
  for (const auto& [key, field, least] : {std::tuple{"batch", &step.batch, 1},
                                          {"length", &step.length, 1},
                                          {"tp", &step.tp, 1},
                                          {"layers", &step.layers, 0},
                                          {"layers_run", &step.layers_run, 0},
                                          {"weight_bytes", &step.weight_bytes, 0},
                                          {"cache_bytes", &step.cache_bytes, 0},
                                          {"parts", &step.parts, 0},
                                          {"place", &use.place, 0},
                                          {"calls", &use.calls, 0},
                                          {"calls_run", &use.calls_run, 0}}) {
    read(json, key, *field);
    if (*field < least) throw usage_error(fmt::format("key '{}' must be at least {}", key, least));
  }
  return use;
}

}  // namespace

DeviceInfo device_from_json(const Json& json) {
  DeviceInfo device;
  read(json, "index", device.index);
  read(json, "name", device.name);
  read(json, "uuid", device.uuid);
  read(json, "arch", device.arch);
  read(json, "sms", device.sms);
  read(json, "memory_bytes", device.memory_bytes);
  read(json, "l2_bytes", device.l2_bytes);
  read(json, "max_clock_mhz", device.max_clock_mhz);
  read(json, "memory_clock_mhz", device.memory_clock_mhz);
  read(json, "memory_bus_bits", device.memory_bus_bits);
  return device;
}

Json to_json(const DeviceInfo& device) {
  Json json{{"index", device.index},
            {"name", device.name},
            {"uuid", device.uuid},
            {"arch", device.arch},
            {"sms", device.sms}};
  const auto write_if_known = [&](const char* key, auto figure) {
    if (figure > 0) json[key] = figure;
  };
  write_if_known("memory_bytes", device.memory_bytes);
  write_if_known("l2_bytes", device.l2_bytes);
  write_if_known("max_clock_mhz", device.max_clock_mhz);
  write_if_known("memory_clock_mhz", device.memory_clock_mhz);
  write_if_known("memory_bus_bits", device.memory_bus_bits);
  return json;
}

Json to_json(const Origin& origin) { return {{"model", origin.model}, {"dims", origin.dims}}; }

Json to_json(const StepInfo& step) {
  Json json{{"model", step.model},
            {"phase", step.phase},
            {"batch", step.batch},
            {"length", step.length},
            {"weights", step.weights},
            {"tp", step.tp},
            {"layers", step.layers},
            {"layers_run", step.layers_run},
            {"weight_bytes", step.weight_bytes},
            {"cache_bytes", step.cache_bytes},
            {"parts", step.parts}};
  write_unless_empty(json, "left_out", step.left_out);
  return json;
}

Json to_json(const std::vector<StepUse>& uses) {
  Json list = Json::array();
  for (const StepUse& use : uses) {
    list.push_back(to_json(use.step));
    if (use.part.empty()) continue;
    list.back().update({{"part", use.part},
                        {"place", use.place},
                        {"calls", use.calls},
                        {"calls_run", use.calls_run},
                        {"floor_us", use.floor_us}});
  }
  return list;
}

Json to_json(const RunInfo& run) {
  Json json{{"type", "run"},
            {"format", kResultFormat},
            {"id", run.id},
            {"started", run.started},
            {"command", run.command},
            {"version", run.version},
            {"commit", run.commit},
            {"host", run.host},
            {"device", to_json(run.device)},
            {"software", to_json(run.software)}};
  write_unless_empty(json, "board", to_json(run.board));
  if (run.check)
    json["check"] = {{"verdict", run.check->verdict}, {"evidence", run.check->evidence}};
  if (run.failed_check()) json["failed_check"] = true;
  return json;
}

Json facts_json(const Result& result) {
  Json flags = Json::array();
  for (const RowFlag flag : result.flags) flags.push_back(kFlagNames.at(static_cast<size_t>(flag)));
  // It follows from other keys, so it is only written.
  if (is_throttled(result)) flags.push_back("throttled");
  Json json{{"kind", kKindNames.at(static_cast<size_t>(result.kind))},
            {"role", kRoleNames.at(static_cast<size_t>(result.role))},
            {"flags", flags}};
  write_unless_empty(json, "plugin", result.plugin);
  return json;
}

Json to_json(const Result& result) {
  Json json{{"type", "result"},
            {"run", result.run},
            {"benchmark", result.benchmark},
            {"impl", result.impl},
            {"params", to_json(result.params)},
            {"status", to_string(result.status)}};
  write_unless_empty(json, "reason", result.reason);
  if (const auto& bad = result.mismatch) {
    json["mismatch"] = {{"tensor", bad->tensor},
                        {"index", bad->index},
                        {"expected", any_number(bad->expected)},
                        {"found", any_number(bad->found)},
                        {"max_error", any_number(bad->max_error)}};
  }
  write_unless_empty(json, "settings", to_json(result.settings));
  write_unless_empty(json, "size_class", result.size_class);
  for (const Origin& origin : result.origins) json["origins"].push_back(to_json(origin));
  write_unless_empty(json, "timing", result.timing);
  write_unless_empty(json, "asked_timing", result.asked_timing);
  json["metrics"] = Json::object();
  for (const auto& [name, value] : result.metrics) {
    if (std::isfinite(value)) json["metrics"][name] = value;
  }
  write_unless_empty(json, "primary", result.primary);
  write_unless_empty(json, "better", result.better);
  write_samples(json, result);
  write_unless_empty(json, "throttle_reasons", result.throttle_reasons);
  json["notes"] = result.notes;
  write_unless_empty(json, "axis", result.axis);
  write_unless_empty(json, "finding", result.finding);
  write_unless_empty(json, "sass", result.sass);
  write_unless_empty(json, "corner", result.corner);
  if (result.whole) {
    json["case"] = {{"params", to_json(result.whole->params)}, {"rows", result.whole->rows}};
  }
  json.update(facts_json(result));
  write_unless_empty(json, "steps", to_json(result.steps));
  return json;
}

RunInfo run_from_json(const Json& json) {
  // The format comes first, since a newer one may give any other key a new meaning.
  double format = kResultFormat;
  read(json, "format", format);
  if (format > kResultFormat) {
    throw usage_error(fmt::format(
        "these results are in format {}, and this warpgauge reads up to format {}; upgrade it",
        format, kResultFormat));
  }
  RunInfo run;
  run.id = required_text(json, "id");
  read(json, "started", run.started);
  read(json, "command", run.command);
  read(json, "version", run.version);
  read(json, "commit", run.commit);
  read(json, "host", run.host);
  run.device = device_from_json(member(json, "device", Json::object()));
  read(json, "software", run.software);
  read(json, "board", run.board);
  if (const Json check = member(json, "check", Json::object()); !check.empty()) {
    std::string evidence;
    read(check, "evidence", evidence);
    run.check = health::outcome_of(required_text(check, "verdict"), evidence);
  }
  bool has_failed = false;
  read(json, "failed_check", has_failed);
  if (has_failed && !run.failed_check()) run.check = CheckOutcome{to_string(health::Grade::fail)};
  return run;
}

Result result_from_json(const Json& json) {
  Result result;
  read(json, "run", result.run);
  result.benchmark = required_text(json, "benchmark");
  result.impl = required_text(json, "impl");
  read(json, "params", result.params);
  result.status = parse_status(required_text(json, "status"));
  read(json, "reason", result.reason);
  if (const Json bad = member(json, "mismatch", Json::object()); !bad.empty()) {
    Mismatch mismatch{.expected = any_number(bad, "expected"),
                      .found = any_number(bad, "found"),
                      .max_error = any_number(bad, "max_error")};
    read(bad, "tensor", mismatch.tensor);
    read(bad, "index", mismatch.index);
    result.mismatch = mismatch;
  }
  read(json, "settings", result.settings);
  read(json, "size_class", result.size_class);
  for (const Json& entry : member(json, "origins", Json::array())) {
    Origin& origin = result.origins.emplace_back();
    read(entry, "model", origin.model);
    read(entry, "dims", origin.dims);
  }
  read(json, "timing", result.timing);
  read(json, "asked_timing", result.asked_timing);
  const Json metrics = member(json, "metrics", Json::object());
  for (const auto& [name, value] : metrics.items()) {
    if (value.is_null()) continue;
    if (!value.is_number())
      throw usage_error(fmt::format("the metric {} is not a number", quote(name)));
    result.metrics[name] = value.get<double>();
  }
  read(json, "primary", result.primary);
  read(json, "better", result.better);
  read(json, "samples", result.samples);
  read(json, "throttled_samples", result.throttled_samples);
  read(json, "throttle_reasons", result.throttle_reasons);
  read(json, "notes", result.notes);
  read(json, "axis", result.axis);
  read(json, "finding", result.finding);
  read(json, "sass", result.sass);
  read(json, "corner", result.corner);
  if (const Json whole = member(json, "case", Json::object()); !whole.empty()) {
    WholeCase& read_back = result.whole.emplace();
    read(whole, "params", read_back.params);
    read(whole, "rows", read_back.rows);
  }
  read_choice(json, "kind", kKindNames, result.kind);
  read_choice(json, "role", kRoleNames, result.role);
  result.flags = read_flags(json);
  read(json, "plugin", result.plugin);
  for (const Json& entry : member(json, "steps", Json::array()))
    result.steps.push_back(with_context("key 'steps'", [&] { return step_use_from_json(entry); }));
  migrate(json, result);
  return result;
}

}  // namespace warpgauge
