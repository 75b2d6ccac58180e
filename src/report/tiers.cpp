#include "report/tiers.hpp"

#include <utility>

#include "core/text.hpp"
#include "report/describe.hpp"
#include "report/figures.hpp"
#include "report/language.hpp"
#include "report/resources.hpp"
#include "report/table_parts.hpp"

namespace warpgauge::report {
namespace {

/// The lists that spell out a whole model are long, so they follow the title.
RowGroup tier_heading(const Case& each) {
  Params title;
  Params lists;
  for (const auto& [name, value] : each.rows.front()->params) {
    (name == "layers" || name == "types" ? lists : title).set(name, value);
  }
  std::vector<std::string> parts{describe_context(each), to_string(lists)};
  std::erase(parts, "");
  return {describe_params(title), join(parts, tr("; "))};
}

}  // namespace

Table tier_table(const BenchmarkRows& benchmark, const SkippedRows& skipped, Legend& legend) {
  const Resources resources(benchmark);
  Table table{.columns = {{""},
                          {tr("time"), ColumnKind::number},
                          {"", ColumnKind::interval},
                          {tr("tokens/s"), ColumnKind::number},
                          {"GB/s", ColumnKind::number},
                          {"GFLOP/s", ColumnKind::number},
                          {"GOP/s", ColumnKind::number},
                          {tr("% ceiling"), ColumnKind::meter},
                          {tr("vs naive"), ColumnKind::number},
                          {tr("ratio"), ColumnKind::number},
                          {tr("best peer")},
                          {tr("verdict")}}};
  resources.end_columns(table);
  for (const Case& each : benchmark.cases) {
    RowGroup group = tier_heading(each);
    const Result* naive = fastest_row(each, is_naive);
    const Result* best_peer = fastest_row(each, is_peer);
    for (const Result* result : each.rows) {
      if (skipped.contains(*result)) continue;
      Row& row = group.rows.emplace_back(begin_row(*result, result->impl));
      if (!has_primary(*result)) continue;
      const auto comparison = compare_with_peer(*result, best_peer);
      append(row, time_cells(*result, each));
      append(row, {number_cell(result->find_metric(metric::kTokens)),
                   number_cell(result->find_metric(metric::kBandwidth)),
                   number_cell(result->find_metric(metric::kFlops)),
                   number_cell(result->find_metric(metric::kOps)),
                   percent_cell(result->find_metric(metric::kOfCeiling)),
                   result == naive ? Cell{} : ratio_cell(compare_rows(*result, naive)),
                   ratio_cell(comparison),
                   {comparison ? comparison->peer->impl : ""},
                   verdict_cell(comparison)});
      resources.end_row(row, *result, legend);
    }
    add_unless_empty(table, std::move(group));
  }
  finish(table, legend);
  explain(table, tr("tokens/s"), tr("for a whole token, whose GB/s is the effective bandwidth"));
  return table;
}

}  // namespace warpgauge::report
