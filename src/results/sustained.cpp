#include "results/sustained.hpp"

#include <algorithm>
#include <cmath>

#include "core/ceiling_rows.hpp"
#include "core/display.hpp"
#include "core/marks.hpp"
#include "results/references.hpp"

namespace warpgauge::report {
namespace {

/// A setting may have chosen a slower instruction than the ceiling's.
bool measures(const Result& row, const SustainedRule& rule) {
  const auto has = [&](const Params::Entry& entry) {
    const Value* value = row.params.find(entry.first);
    return value != nullptr && *value == entry.second;
  };
  return row.status == Status::ok && !is_busy(row) && row.settings.empty() &&
         operation_rate(row).value_or(0) > 0 && std::ranges::all_of(rule.values, has);
}

}  // namespace

SustainedRates::SustainedRates(const Rows& rows) {
  for (const Result* row : rows) {
    if (row->benchmark == kTensorBenchmark && sets_ceiling(*row, 0) && !is_library_ceiling(*row))
      ceilings_.emplace_back(unit_of(*row), operation_rate(*row).value_or(0));
    for (const SustainedRule& rule : display_of(row->benchmark).sustained) {
      if (!measures(*row, rule)) continue;
      const Result*& best = sustained_.try_emplace(rule.unit, row).first->second;
      if (operation_rate(*row) > operation_rate(*best)) best = row;
    }
  }
}

const Result* SustainedRates::of_unit(const std::string& unit) const {
  const auto found = sustained_.find(unit);
  return found == sustained_.end() ? nullptr : found->second;
}

std::string SustainedRates::unit_bounding(const Result& row) const {
  // A row does not name its ceiling, but its score gives the rate, to the six digits that are kept.
  constexpr double kRounding = 2e-5;
  if (row.kind != BenchmarkKind::kernel || !row.was_measured() || ceilings_.empty()) return {};
  const double ceiling =
      100 * operation_rate(row).value_or(0) / row.find_metric(metric::kOfCeiling).value_or(0);
  const auto gap = [&](const auto& each) { return std::abs((ceiling / each.second) - 1); };
  const auto nearest = std::ranges::min_element(ceilings_, {}, gap);
  return gap(*nearest) < kRounding ? nearest->first : "";
}

std::optional<double> SustainedRates::rate_for(const Result& row) const {
  const Result* sustained = of_unit(unit_bounding(row));
  return sustained == nullptr ? std::nullopt : operation_rate(*sustained);
}

std::optional<double> SustainedRates::percent_for(const Result& row) const {
  const auto rate = rate_for(row);
  return rate ? std::optional(100 * operation_rate(row).value_or(0) / *rate) : std::nullopt;
}

std::optional<std::string> benchmark_sustaining(const std::string& unit) {
  for (const auto& [name, display] : displays()) {
    const auto is_of_unit = [&](const SustainedRule& rule) { return rule.unit == unit; };
    if (std::ranges::any_of(display.sustained, is_of_unit)) return name;
  }
  return std::nullopt;
}

}  // namespace warpgauge::report
