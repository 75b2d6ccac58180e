#include "report/views/compare/tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/notes.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/table_parts.hpp"

namespace warpgauge::report {
namespace {

Table table_of(std::vector<Column> columns, std::vector<Row> rows, Legend legend = {}) {
  if (rows.empty()) return {};
  Table table{.columns = std::move(columns)};
  table.groups.emplace_back().rows = std::move(rows);
  finish(table, legend);
  return table;
}

std::vector<Column> after_case(const std::vector<Column>& rest) {
  std::vector<Column> columns{{tr("benchmark")}, {tr("impl")}, {tr("case")}};
  columns.insert(columns.end(), rest.begin(), rest.end());
  return columns;
}

Row row_of(const RowChange& change, const std::vector<Cell>& rest) {
  const Result& result = change.row();
  std::vector<std::string> words{describe_case(result), to_string(result.settings)};
  if (!result.timing.empty() && result.timing != "steady") {
    words.push_back("(" + tr("{} timing", result.timing) + ")");
  }
  Row row{.cells = {{result.benchmark}, {result.impl}, {join_known(words, " ")}},
          .command = repeat_command(result)};
  append(row, rest);
  return row;
}

Cell mark_notes(const RowChange& change, Legend& legend) {
  std::vector<Note> notes;
  for (const std::string& text : notes_on(change)) notes.push_back({text, true});
  return legend.mark(notes);
}

Cell error_cell(std::optional<double> error) {
  if (!error) return {};
  return {fmt::format("±{:.1f}%", 100 * *error), error, Tone::muted};
}

Cell time_change_cell(const RowChange& change) {
  if (!change.time_ratio) return {};
  const double percent = 100 * (*change.time_ratio - 1);
  const Tone tone = change.regression                   ? Tone::bad
                    : change.outcome == Outcome::slower ? Tone::warning
                    : change.outcome == Outcome::faster ? Tone::good
                                                        : Tone::plain;
  return {fmt::format("{:+.1f}%", percent), percent, tone};
}

Cell status_cell(const Result* row) {
  return row == nullptr ? Cell{.text = tr("absent"), .tone = Tone::muted}
                        : describe_status(row->status);
}

Cell fact_cell(const std::string& name, std::optional<double> value) {
  return value ? metric_cell(name, value) : status_cell(nullptr);
}

std::string difference_title(const std::string& name) {
  const std::map<std::string, std::string> titles{{"device_name", tr("card")},
                                                  {"device_uuid", "UUID"},
                                                  {"version", "warpgauge"},
                                                  {"cuda_driver", tr("CUDA driver")},
                                                  {"cuda_runtime", tr("CUDA toolkit")},
                                                  {"clock_mhz", tr("measured SM clock")}};
  if (const auto title = titles.find(name); title != titles.end()) return title->second;
  constexpr std::string_view kDevice = "device_";
  return quantity_name(name.starts_with(kDevice) ? name.substr(kDevice.size()) : name);
}

constexpr std::array kVerdicts{Outcome::slower, Outcome::faster, Outcome::same,
                               Outcome::inconclusive};

Row tally_row(const std::string& name, const ChangeList& changes) {
  Cell mean = ratio_cell(mean_speedup(changes).value_or(NAN));
  mean.tone = Tone::strong;
  Row row{.cells = {{name}, mean, count_cell(changes.size())}};
  for (const Outcome outcome : kVerdicts)
    row.cells.push_back(count_cell(std::ranges::count(changes, outcome, &RowChange::outcome)));
  return row;
}

Table tally_table(const std::string& name, const std::string& count, std::vector<Row> rows) {
  std::vector<Column> columns{
      {name}, {tr("speed-up"), ColumnKind::number}, {count, ColumnKind::number}};
  for (const Outcome outcome : kVerdicts)
    columns.push_back({tr(name_of(outcome)), ColumnKind::number});
  return table_of(std::move(columns), std::move(rows));
}

}  // namespace

Table speeds_table(const ChangeList& changes) {
  Legend legend;
  std::vector<Row> rows;
  for (const RowChange* change : changes) {
    const auto& [metric, a, b] = change->primary;
    rows.push_back(row_of(*change, {metric_cell(metric, a), error_cell(change->error_a),
                                    metric_cell(metric, b), error_cell(change->error_b),
                                    time_change_cell(*change), mark_notes(*change, legend)}));
  }
  return table_of(after_case({{"A", ColumnKind::number},
                              {"", ColumnKind::interval},
                              {"B", ColumnKind::number},
                              {"", ColumnKind::interval},
                              {tr("time"), ColumnKind::number},
                              {tr("notes")}}),
                  std::move(rows), legend);
}

Table facts_table(const ChangeList& changes) {
  std::vector<Row> rows;
  for (const RowChange* change : changes) {
    for (const auto& [metric, a, b] : change->changed) {
      rows.push_back(
          row_of(*change, {{quantity_name(metric)}, fact_cell(metric, a), fact_cell(metric, b)}));
    }
  }
  return table_of(
      after_case({{tr("figure")}, {"A", ColumnKind::number}, {"B", ColumnKind::number}}),
      std::move(rows));
}

Table statuses_table(const ChangeList& changes) {
  std::vector<Row> rows;
  for (const RowChange* change : changes) {
    const bool b_explains = change->b != nullptr && change->b->status != Status::ok;
    const Result& explains = b_explains || change->a == nullptr ? *change->b : *change->a;
    std::vector<std::string> words = notes_on(*change);
    if (explains.status != Status::ok) words.insert(words.begin(), describe_status(explains).text);
    rows.push_back(row_of(*change, {status_cell(change->a),
                                    status_cell(change->b),
                                    {.text = join(words, tr("; ")), .tone = Tone::muted}}));
  }
  return table_of(after_case({{"A"}, {"B"}, {tr("why")}}), std::move(rows));
}

void move_case_to_end(Table& table) {
  const auto place =
      std::ranges::find(table.columns, tr("case"), &Column::title) - table.columns.begin();
  if (place == std::ssize(table.columns)) return;
  const auto shift = [&](auto& items) {
    std::rotate(items.begin() + place, items.begin() + place + 1, items.end());
  };
  shift(table.columns);
  for (Row& row : table.groups.front().rows) shift(row.cells);
}

Table benchmarks_table(const Changes& changes) {
  std::map<std::string, ChangeList> by_benchmark;
  for (const RowChange& change : changes.rows) {
    if (change.is_matched()) by_benchmark[change.row().benchmark].push_back(&change);
  }
  std::vector<Row> rows;
  rows.reserve(by_benchmark.size());
  for (const auto& [name, list] : by_benchmark) rows.push_back(tally_row(name, list));
  return tally_table(tr("benchmark"), tr("matched"), std::move(rows));
}

Table groups_table(const std::vector<GroupMean>& means) {
  std::vector<Row> rows;
  rows.reserve(means.size());
  for (const GroupMean& mean : means) {
    rows.push_back(tally_row(mean.of_peers ? tr("{}, peers", mean.group) : mean.group, mean.rows));
  }
  return tally_table(tr("group"), tr("rows"), std::move(rows));
}

Table differences_table(const std::vector<Difference>& differences) {
  const auto cell = [](const std::string& text) {
    return text.empty() ? status_cell(nullptr) : Cell{text};
  };
  std::vector<Row> rows;
  rows.reserve(differences.size());
  for (const auto& [name, a, b] : differences) {
    rows.push_back({.cells = {{difference_title(name)}, cell(a), cell(b)}});
  }
  return table_of({{""}, {"A"}, {"B"}}, std::move(rows));
}

}  // namespace warpgauge::report
