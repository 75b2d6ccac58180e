#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/peer_libraries.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/tables.hpp"
#include "report/sections/tiers.hpp"
#include "results/peers.hpp"

namespace warpgauge::report {
namespace {

struct Field {
  std::string name;
  RowFilter admits;
};

std::vector<Field> fields(const RunRows& run) {
  std::vector<Field> all{{"the best peer", is_peer}};
  // The operators' own figure comes first, where that line would mix it with other groups'.
  if (std::ranges::any_of(run.rows,
                          [](const Result* row) { return is_peer(*row) && !is_operator(*row); })) {
    all.insert(all.begin(), {"the best peer, on the operators",
                             [](const Result& row) { return is_peer(row) && is_operator(row); }});
  }
  for (const std::string& family : peer_families())
    all.push_back(
        {family, [family](const Result& row) { return peer_family(row.impl) == family; }});
  all.push_back({"naive", is_naive});
  return all;
}

constexpr std::array kVerdicts{Verdict::faster, Verdict::same, Verdict::slower,
                               Verdict::inconclusive};

struct Tally {
  size_t cases = 0;
  double log_ratio_sum = 0;
  double lowest = HUGE_VAL;
  double highest = 0;
  std::map<Verdict, size_t> verdicts;
};

/// By implementation. Against a peer, the fastest tier of each case stands for all three.
std::map<std::string, Tally> tally_against(const Field& field, const RunRows& run) {
  std::map<std::string, Tally> tallies;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    for (const Case& each : benchmark.cases) {
      const Result* peer = fastest_row(each, field.admits);
      const Result* best_tier = fastest_row(each, is_tier);
      for (const Result* row : each.rows) {
        const auto comparison = row == peer ? std::nullopt : compare_with_peer(*row, peer);
        if (!comparison) continue;
        const bool stands_for_tiers = is_tier(*row) && is_peer(*peer);
        if (stands_for_tiers && row != best_tier) continue;
        Tally& tally = tallies[stands_for_tiers ? tr("the fastest tier") : row->impl];
        ++tally.cases;
        tally.log_ratio_sum += std::log(comparison->ratio);
        tally.lowest = std::min(tally.lowest, comparison->ratio);
        tally.highest = std::max(tally.highest, comparison->ratio);
        ++tally.verdicts[comparison->verdict];
      }
    }
  }
  return tallies;
}

}  // namespace

Table peers_table(const RunRows& run, bool with_mean) {
  Table table{.columns = {{""},
                          {tr("geomean ratio"), ColumnKind::number},
                          {tr("lowest ratio"), ColumnKind::number},
                          {tr("highest ratio"), ColumnKind::number},
                          {tr("cases"), ColumnKind::number}}};
  for (const Verdict verdict : kVerdicts) {
    table.columns.push_back({tr(to_string(verdict)), ColumnKind::number});
  }
  std::map<std::string, RowGroup> by_impl;
  for (const Field& field : fields(run)) {
    for (auto& [impl, tally] : tally_against(field, run)) {
      Cell mean = ratio_cell(std::exp(tally.log_ratio_sum / static_cast<double>(tally.cases)));
      mean.tone = Tone::strong;
      Row row{.cells = {{tr("{} against {}", impl, tr(field.name))},
                        with_mean ? mean : Cell{},
                        ratio_cell(tally.lowest),
                        ratio_cell(tally.highest),
                        count_cell(tally.cases)}};
      for (const Verdict verdict : kVerdicts) {
        row.cells.push_back(count_cell(tally.verdicts[verdict]));
      }
      by_impl[impl].rows.push_back(std::move(row));
    }
  }
  for (auto& [impl, group] : by_impl) table.groups.push_back(std::move(group));
  drop_empty_columns(table);
  return table;
}

}  // namespace warpgauge::report
