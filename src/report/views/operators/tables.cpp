#include "report/views/operators/tables.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {
namespace {

struct Figure {
  const char* title;
  const char* metric;
  Cell (*cell)(std::optional<double>);
  ColumnKind kind = ColumnKind::number;
};

constexpr std::array kFigures{
    Figure{"time", metric::kTime, time_cell},
    Figure{"tokens/s", metric::kTokens, number_cell},
    Figure{"GB/s", metric::kBandwidth, number_cell},
    Figure{"GFLOP/s", metric::kFlops, number_cell},
    Figure{"GOP/s", metric::kOps, number_cell},
    Figure{"% bandwidth", metric::kOfPeakBandwidth, percent_cell, ColumnKind::meter},
    Figure{"% compute", metric::kOfPeakCompute, percent_cell},
    Figure{"% ceiling", metric::kOfCeiling, percent_cell},
};

using Values = std::vector<double>;

/// Of at least one value.
using Statistic = double (*)(const Values&);

double mean(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}
double least(const Values& values) { return std::ranges::min(values); }
double greatest(const Values& values) { return std::ranges::max(values); }

/// Why no average holds `row`, in words that can follow a count. Empty if it is averaged.
Cell why_left_out(const Result& row) {
  if (row.status != Status::ok) return describe_status(row.status);
  if (!has_primary(row)) return {.text = tr("not timed"), .tone = Tone::muted};
  // A throttled row stays: it is what the card sustains, and the fastest kernels throttle first.
  const std::string warnings = describe_warnings(notes_without_throttling(row));
  if (warnings.empty()) return {};
  return {.text = tr("marked '{}'", warnings), .tone = Tone::warning};
}

bool is_left_out(const Result* row) { return !why_left_out(*row).text.empty(); }

Rows averaged(Rows rows) {
  std::erase_if(rows, is_left_out);
  return rows;
}

/// "3 of 6", how many of the 3 were throttled, and "2 unverified, 1 wrong" in the worst tone.
void add_counts(Row& line, const Rows& rows) {
  std::map<std::string, size_t> counts;
  size_t kept = rows.size();
  size_t throttled = 0;
  Tone worst = Tone::plain;
  for (const Result* row : rows) {
    const Cell why = why_left_out(*row);
    if (why.text.empty()) {
      throttled += is_throttled(*row) ? 1 : 0;
      continue;
    }
    --kept;
    ++counts[why.text];
    worst = std::max(worst, why.tone);
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [why, count] : counts) parts.push_back(count_cell(count).text + " " + why);
  Cell share = count_cell(kept);
  if (kept < rows.size()) share.text = tr("{} of {}", share.text, count_cell(rows.size()).text);
  Cell slowed = throttled == 0 ? Cell{} : count_cell(throttled);
  if (throttled > 0) slowed.tone = Tone::warning;
  line.cells.insert(line.cells.end(),
                    {share, slowed, {.text = join(parts, tr(", ")), .tone = worst}});
}

Table begin_table(const std::vector<Column>& after_figures) {
  Table table{.columns = {{""}}};
  for (const Figure& figure : kFigures) table.columns.push_back({tr(figure.title), figure.kind});
  table.columns.insert(table.columns.end(), after_figures.begin(), after_figures.end());
  return table;
}

std::vector<Column> count_columns() {
  return {{tr("rows averaged"), ColumnKind::number},
          {tr("of them throttled"), ColumnKind::number},
          {tr("left out")}};
}

/// Ours first, then the peers.
std::vector<Rows> by_implementation(const Cases& cases) {
  return split_by(ours_first(rows_of(cases)), [](const Result& row) { return row.impl; });
}

Row statistic_row(const std::string& impl, const Rows& rows, Statistic statistic) {
  Row line{.cells = {{impl}}};
  // A case that several runs measured weighs no more than any other.
  const std::vector<Rows> cases =
      split_by(rows, [](const Result& row) { return row.params.key(); });
  for (const Figure& figure : kFigures) {
    Values values;
    for (const Rows& repeats : cases) {
      Values of_case;
      for (const Result* row : repeats) {
        if (const auto value = row->find_metric(figure.metric)) of_case.push_back(*value);
      }
      if (!of_case.empty()) values.push_back(statistic(of_case));
    }
    line.cells.push_back(values.empty() ? Cell{} : figure.cell(statistic(values)));
  }
  return line;
}

RowGroup average_group(std::string title, std::string subtitle, const std::vector<Rows>& impls) {
  RowGroup group{std::move(title), std::move(subtitle)};
  for (const Rows& rows : impls) {
    group.rows.push_back(statistic_row(rows.front()->impl, averaged(rows), mean));
    add_counts(group.rows.back(), rows);
  }
  return group;
}

RowGroup extreme_group(std::string title, std::string subtitle, const std::vector<Rows>& impls,
                       Statistic extreme) {
  RowGroup group{std::move(title), std::move(subtitle)};
  for (const Rows& rows : impls) {
    const Rows kept = averaged(rows);
    if (kept.empty()) continue;
    group.rows.push_back(statistic_row(rows.front()->impl, kept, extreme));
    group.rows.back().cells.resize(group.rows.back().cells.size() + count_columns().size());
  }
  return group;
}

Row result_row(const Result& result, Legend& legend) {
  Row line{.cells = {{result.impl}}, .command = repeat_command(result)};
  if (!has_primary(result)) {
    line.remark = describe_status(result);
    return line;
  }
  for (const Figure& figure : kFigures) {
    line.cells.push_back(figure.cell(result.find_metric(figure.metric)));
  }
  line.cells.insert(line.cells.end(), {why_left_out(result), legend.mark(notes_of(result))});
  return line;
}

Table pruned(Table table) {
  std::erase_if(table.groups, [](const RowGroup& group) { return group.rows.empty(); });
  drop_empty_columns(table);
  return table;
}

Table results_table(const Cases& cases, const CaseHeading& heading, Legend& legend,
                    bool (*shows)(const Result*)) {
  Table table = begin_table({{tr("left out")}, {tr("notes")}});
  for (const OperatorCase* each : cases) {
    RowGroup& group = table.groups.emplace_back(heading(*each));
    if (each->is_repeated) {
      group.subtitle += (group.subtitle.empty() ? "" : tr("; ")) + tr("run {}", each->first().run);
    }
    for (const Result* result : each->measured.rows) {
      if (shows(result)) group.rows.push_back(result_row(*result, legend));
    }
  }
  table.footnotes = legend.take_footnotes();
  return pruned(std::move(table));
}

}  // namespace

Table spread_table(const Cases& cases) {
  Table table = begin_table(count_columns());
  for (const Cases& typed : by_type(cases)) {
    const std::string type = type_of(*typed.front());
    const std::vector<Rows> impls = by_implementation(typed);
    table.groups.push_back(average_group(tr("average"), type, impls));
    table.groups.push_back(extreme_group(tr("minimum"), type, impls, least));
    table.groups.push_back(extreme_group(tr("maximum"), type, impls, greatest));
  }
  return pruned(std::move(table));
}

Table averages_table(const Cases& cases) {
  Table table = begin_table(count_columns());
  for (const Cases& of_operator : by_operator(cases)) {
    for (const Cases& typed : by_type(of_operator)) {
      const OperatorCase& first = *typed.front();
      table.groups.push_back(
          average_group(first.first().benchmark, type_of(first), by_implementation(typed)));
    }
  }
  return pruned(std::move(table));
}

Table shapes_table(const Cases& cases, const CaseHeading& heading, Legend& legend) {
  return results_table(cases, heading, legend, [](const Result*) { return true; });
}

Table left_out_table(const Cases& cases, const CaseHeading& heading, Legend& legend) {
  return results_table(cases, heading, legend, is_left_out);
}

Table setups_table(const Cases& cases) {
  Table table{.columns = count_columns()};
  table.columns.insert(table.columns.begin(), Column{tr("measured on")});
  RowGroup& group = table.groups.emplace_back();
  for (const Cases& of_setup : by_setup(cases)) {
    group.rows.push_back({.cells = {{of_setup.front()->setup_name}}});
    add_counts(group.rows.back(), rows_of(of_setup));
  }
  return pruned(std::move(table));
}

}  // namespace warpgauge::report
