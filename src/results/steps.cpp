#include "results/steps.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/json.hpp"
#include "core/text.hpp"
#include "results/peers.hpp"

namespace warpgauge::report {
namespace {

std::optional<double> if_positive(double value) {
  return std::isnormal(value) && value > 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> time_of(const Result* row) {
  if (row == nullptr || row->status != Status::ok) return std::nullopt;
  return if_positive(row->find_metric(metric::kTime).value_or(0));
}

template <class FigureOf>
std::optional<double> total(const StepTable& step, const FigureOf& figure_of) {
  if (!step.info.left_out.empty() || std::ssize(step.parts) != step.info.parts) return std::nullopt;
  double sum = 0;
  for (const StepPart& part : step.parts) {
    const std::optional<double> figure = figure_of(part);
    if (!figure) return std::nullopt;
    sum += *figure;
  }
  return if_positive(sum);
}

StepPart part_of(const StepUse& use, const Case& measured) {
  const Result& first = *measured.rows.front();
  StepPart part{use, first.benchmark, first.params, fastest_row(measured, is_ours),
                fastest_row(measured, is_peer)};
  if (part.ours == nullptr && is_ours(first)) part.failed = &first;
  return part;
}

Json or_null(std::optional<double> figure) { return figure ? Json(*figure) : Json(); }

Json total_json(const StepTable& step, std::optional<double> time_us) {
  return {{"time_us", or_null(time_us)},
          {"tokens_per_s", or_null(step.tokens_per_s(time_us))},
          {"percent_of_ceiling", or_null(step.percent_of_ceiling(time_us))}};
}

}  // namespace

std::optional<double> StepPart::floor_us() const {
  return if_positive(use.floor_us * static_cast<double>(use.calls));
}

std::optional<double> StepPart::time_us() const {
  return if_positive(time_of(ours).value_or(0) * static_cast<double>(use.calls));
}

std::optional<double> StepTable::floor_us() const {
  return total(*this, [](const StepPart& part) { return part.floor_us(); });
}

std::optional<double> StepTable::sum_us() const {
  return total(*this, [](const StepPart& part) { return part.time_us(); });
}

std::optional<double> StepTable::time_us(const Result& row) const {
  const std::optional<double> measured_us = time_of(&row);
  if (!measured_us || !is_cut()) return measured_us;
  const std::optional<double> all_us = sum_us();
  const std::optional<double> run_us = total(*this, [](const StepPart& part) {
    return time_of(part.ours).value_or(0) * static_cast<double>(part.use.calls_run);
  });
  return all_us && run_us ? if_positive(*measured_us * *all_us / *run_us) : std::nullopt;
}

const Result* StepTable::fastest() const {
  const Result* row = fastest_row({.rows = whole}, is_ours);
  return row != nullptr && time_us(*row) ? row : nullptr;
}

std::optional<double> StepTable::tokens_per_s(std::optional<double> step_us) const {
  return step_us ? if_positive(1e6 * info.tokens() / *step_us) : std::nullopt;
}

std::optional<double> StepTable::percent_of_ceiling(std::optional<double> step_us) const {
  return step_us ? if_positive(100 * floor_us().value_or(0) / *step_us) : std::nullopt;
}

std::vector<const StepPart*> StepTable::most_to_gain() const {
  constexpr size_t kMost = 3;
  if (std::ssize(parts) < info.parts) return {};
  std::vector<std::pair<double, const StepPart*>> gains;
  for (const StepPart& part : parts) {
    const auto floor = part.floor_us();
    if (const auto time = part.time_us(); time && floor && *time > *floor)
      gains.emplace_back(*floor - *time, &part);
  }
  std::ranges::sort(gains);
  std::vector<const StepPart*> found;
  for (size_t i = 0; i < std::min(gains.size(), kMost); ++i) found.push_back(gains[i].second);
  return found;
}

std::vector<StepTable> steps_of(const RunRows& run) {
  std::map<decltype(key_of({})), StepTable> by_key;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    for (const Case& each : benchmark.cases) {
      // Every row of a case has the same uses.
      for (const StepUse& use : each.rows.front()->steps) {
        StepTable& step = by_key.try_emplace(key_of(use.step), StepTable{use.step}).first->second;
        const auto is_there = [&](const StepPart& part) { return part.use.place == use.place; };
        if (use.part.empty()) {
          step.whole = each.rows;
        } else if (std::ranges::none_of(step.parts, is_there)) {
          step.parts.push_back(part_of(use, each));
        }
      }
    }
  }
  std::vector<StepTable> steps;
  for (auto& [key, step] : by_key) {
    std::ranges::sort(step.parts, {}, [](const StepPart& part) { return part.use.place; });
    steps.push_back(std::move(step));
  }
  return steps;
}

std::vector<StepTables> split_into_sweeps(const std::vector<StepTable>& steps) {
  StepTables all;
  for (const StepTable& step : steps) all.push_back(&step);
  return split_by(all, [](const StepTable& step) {
    const StepInfo& info = step.info;
    return join({info.model, info.weights, std::to_string(info.tp), info.phase}, "\n");
  });
}

Json step_json(const StepTable& step) {
  const auto calls_of = [](const StepPart& part) {
    return part.use.calls > 0 ? Json(part.use.calls) : Json();
  };
  Json json = to_json(step.info);
  json["measured"] = step.is_measured;
  json["kernels"] = Json::array();
  for (const StepPart& part : step.parts) {
    json["kernels"].push_back({{"part", part.use.part},
                               {"benchmark", part.benchmark},
                               {"params", to_json(part.params)},
                               {"calls", calls_of(part)},
                               {"floor_us", or_null(if_positive(part.use.floor_us))},
                               {"time_us", or_null(time_of(part.ours))},
                               {"best_peer", part.peer ? Json(part.peer->impl) : Json()},
                               {"best_peer_time_us", or_null(time_of(part.peer))}});
  }
  json["floor"] = total_json(step, step.floor_us());
  json["sum"] = total_json(step, step.sum_us());
  json["whole"] = Json::object();
  for (const Result* row : step.whole) {
    json["whole"][row->impl] = total_json(step, step.time_us(*row));
    json["whole"][row->impl].update(
        {{"status", to_string(row->status)}, {"extrapolated", step.is_cut()}});
  }
  json["most_to_gain"] = Json::array();
  for (const StepPart* part : step.most_to_gain()) json["most_to_gain"].push_back(part->use.part);
  return json;
}

}  // namespace warpgauge::report
