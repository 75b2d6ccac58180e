// What the two sides of a comparison ran on.

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "report/document/figures.hpp"
#include "report/document/quantities.hpp"
#include "report/views/compare/changes.hpp"

namespace warpgauge::report {
namespace {

using Property = std::function<std::string(const RunInfo&)>;

/// Sorted, each once.
std::vector<std::string> values_of(const ResultSet& results, const Property& property) {
  std::set<std::string> values;
  for (const RunInfo& run : results.runs) values.insert(property(run));
  values.erase("");
  return {values.begin(), values.end()};
}

template <class Number>
Property figure(const char* name, Number DeviceInfo::* member) {
  return [=](const RunInfo& run) {
    const auto value = static_cast<double>(run.device.*member);
    return value > 0 ? format_quantity(name, value) : "";
  };
}

Property text(std::string DeviceInfo::* member) {
  return [=](const RunInfo& run) { return run.device.*member; };
}

/// By the names of the columns in a report's CSV.
std::vector<std::pair<std::string, Property>> run_properties() {
  return {{"device_name", text(&DeviceInfo::name)},
          {"device_uuid", text(&DeviceInfo::uuid)},
          {"device_arch", text(&DeviceInfo::arch)},
          {"device_sms", figure("sms", &DeviceInfo::sms)},
          {"device_memory_bytes", figure("bytes", &DeviceInfo::memory_bytes)},
          {"device_l2_bytes", figure("bytes", &DeviceInfo::l2_bytes)},
          {"device_max_clock_mhz", figure("mhz", &DeviceInfo::max_clock_mhz)},
          {"device_memory_clock_mhz", figure("mhz", &DeviceInfo::memory_clock_mhz)},
          {"device_memory_bus_bits", figure("bits", &DeviceInfo::memory_bus_bits)},
          {"host", &RunInfo::host},
          {"version", &RunInfo::version},
          {"commit", &RunInfo::commit}};
}

void add_software(const ResultSet& a, const ResultSet& b, std::vector<Difference>& differences) {
  Params all;
  for (const ResultSet* results : {&a, &b}) {
    for (const RunInfo& run : results->runs) all.update(run.software);
  }
  for (const Params::Entry& entry : all) {
    const auto version = [&](const RunInfo& run) {
      const Value* value = run.software.find(entry.first);
      return value == nullptr ? "" : to_string(*value);
    };
    differences.push_back(
        {entry.first, join(values_of(a, version), ", "), join(values_of(b, version), ", ")});
  }
}

void add_measured_clock(const std::vector<RowChange>& rows, std::vector<Difference>& differences) {
  std::vector<double> a;
  std::vector<double> b;
  for (const RowChange& row : rows) {
    if (!row.is_matched()) continue;
    const auto clock_a = row.a->find_metric(metric::kClock);
    const auto clock_b = row.b->find_metric(metric::kClock);
    if (!clock_a || !clock_b) continue;
    a.push_back(*clock_a);
    b.push_back(*clock_b);
  }
  if (a.empty() || !clocks_differ(estimate(a).median, estimate(b).median)) return;
  differences.push_back({metric::kClock, format_quantity(metric::kClock, estimate(a).median),
                         format_quantity(metric::kClock, estimate(b).median)});
}

std::string count_throttled(const ResultSet& results) {
  return count_cell(std::ranges::count_if(results.results, is_throttled)).text;
}

}  // namespace

std::vector<std::string> cards_of(const ResultSet& results) {
  return values_of(results, text(&DeviceInfo::name));
}

std::vector<Difference> find_differences(const Changes& changes) {
  const ResultSet& a = changes.a->results;
  const ResultSet& b = changes.b->results;
  std::vector<Difference> differences;
  for (const auto& [name, property] : run_properties()) {
    Difference both{name, join(values_of(a, property), ", "), join(values_of(b, property), ", ")};
    // What one side does not say, as a reference does not say its host, is not known to differ.
    if (!both.a.empty() && !both.b.empty()) differences.push_back(std::move(both));
  }
  add_software(a, b, differences);
  add_measured_clock(changes.rows, differences);
  differences.push_back({"throttled_rows", count_throttled(a), count_throttled(b)});
  std::erase_if(differences, [](const Difference& both) { return both.a == both.b; });
  return differences;
}

}  // namespace warpgauge::report
