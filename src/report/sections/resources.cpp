#include "report/sections/resources.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/tiers.hpp"

namespace warpgauge::report {
namespace {

Cell whole_cell(double count) { return {format_brief(count), count}; }
Cell share_cell(double percent) { return percent_cell(percent); }
Cell traffic_cell(double bytes) { return {format_scaled(bytes, "B", 1), bytes}; }
Cell energy_cell(double joules) { return {format_scaled(joules, "J", 1e-9), joules}; }
Cell efficiency_cell(double per_joule) { return number_cell(per_joule / 1e9); }

struct Resource {
  const char* title;
  const char* metric;
  Cell (*cell)(double);
};

/// The first two come from the compiler, and the rest from --counters and --energy.
constexpr size_t kFromCompiler = 2;
constexpr std::array kResources{
    Resource{"registers", metric::kRegisters, whole_cell},
    Resource{"occupancy", metric::kOccupancy, share_cell},
    Resource{"achieved", metric::kAchievedOccupancy, share_cell},
    Resource{"DRAM read", metric::kDramRead, traffic_cell},
    Resource{"DRAM written", metric::kDramWritten, traffic_cell},
    Resource{"energy", metric::kEnergy, energy_cell},
    Resource{"GOP/J", metric::kOpsPerJoule, efficiency_cell},
};

Cell cell_of(const Resource& resource, const Result& row) {
  const auto value = row.find_metric(resource.metric);
  return value && std::isfinite(*value) ? resource.cell(*value) : Cell{};
}

bool any_has(const Rows& rows, const char* name) {
  return std::ranges::any_of(rows, [&](const Result* row) { return row->metrics.contains(name); });
}

}  // namespace

Resources::Resources(const BenchmarkRows& benchmark)
    : benchmark_(&benchmark),
      shows_occupancy_(has_tiers(benchmark) ||
                       any_has(benchmark.rows, metric::kAchievedOccupancy)) {
  for (size_t i = shows_occupancy_ ? 0 : kFromCompiler; i < kResources.size(); ++i) {
    if (any_has(benchmark.rows, kResources.at(i).metric)) shown_.push_back(i);
  }
}

void Resources::end_columns(Table& table) const {
  for (const size_t i : shown_)
    table.columns.push_back({tr(kResources.at(i).title), ColumnKind::number});
  table.columns.push_back({tr("notes")});
}

void Resources::end_row(Row& row, const Result& result, Legend& legend) const {
  row.cells.reserve(row.cells.size() + shown_.size() + 1);
  for (const size_t i : shown_) row.cells.push_back(cell_of(kResources.at(i), result));
  row.cells.push_back(legend.mark(notes_of(result)));
}

Table Resources::left_out(RowGroup (*heading)(const Case&)) const {
  if (shows_occupancy_) return {};
  const auto& [registers, occupancy] = std::tie(kResources[0], kResources[1]);
  Table table{.columns = {{""},
                          {tr(registers.title), ColumnKind::number},
                          {tr(occupancy.title), ColumnKind::number}}};
  for (const Case& each : benchmark_->cases) {
    std::vector<Row> rows;
    for (const Result* row : each.rows) {
      Row line{{{row->impl}, cell_of(registers, *row), cell_of(occupancy, *row)}};
      if (has_primary(*row) && (line.cells[1].value || line.cells[2].value))
        rows.push_back(std::move(line));
    }
    if (!rows.empty()) table.groups.emplace_back(heading(each)).rows = std::move(rows);
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace warpgauge::report
