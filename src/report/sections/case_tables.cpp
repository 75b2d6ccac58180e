#include "report/sections/case_tables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/format.hpp"
#include "core/marks.hpp"
#include "core/peer_libraries.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/resources.hpp"
#include "report/sections/table_parts.hpp"
#include "results/peers.hpp"

namespace warpgauge::report {
namespace {

/// How a metric's column is headed and filled.
struct MetricColumn {
  Column column;
  std::function<Cell(std::optional<double>)> cell;
};

MetricColumn column_of(std::string_view name) {
  const auto in_tera = [](std::optional<double> giga) {
    return number_cell(giga ? std::optional(*giga / 1e3) : std::nullopt);
  };
  const auto as_number = [](std::optional<double> figure) { return number_cell(figure); };
  const auto in_percent = [](std::optional<double> figure) { return percent_cell(figure); };
  const auto plain = [name](std::optional<double> figure) { return metric_cell(name, figure); };
  if (name == metric::kFlops) return {{"TFLOP/s", ColumnKind::number}, in_tera};
  if (name == metric::kOps) return {{"TOP/s", ColumnKind::number}, in_tera};
  if (name == metric::kTokens) return {{tr("tokens/s"), ColumnKind::number}, as_number};
  if (name == metric::kOfCeiling) return {{tr("% ceiling"), ColumnKind::meter}, in_percent};
  if (name == metric::kOfPeak) return {{tr("% peak"), ColumnKind::number}, in_percent};
  return {{name == metric::kClock ? tr("clock") : quantity_name(name), ColumnKind::number}, plain};
}

bool is_unpaged(const Result& row) { return row.flags.contains(RowFlag::unpaged); }
bool is_paged_peer(const Result& row) { return is_peer(row) && !is_unpaged(row); }

/// The flags that change what a figure means, in words, since a letter is easily missed.
Cell caveat_cell(const Result& row) {
  std::vector<std::string> caveats;
  if (row.flags.contains(RowFlag::lossy)) caveats.push_back(tr("fast and lossy"));
  if (row.flags.contains(RowFlag::emulated)) caveats.push_back(tr("emulated"));
  if (is_unpaged(row)) caveats.push_back(tr("without pages"));
  return {.text = join(caveats, tr(", ")), .tone = Tone::warning};
}

std::optional<double> standard_deviation(const std::vector<double>& samples) {
  if (samples.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return std::sqrt(squares / (count - 1));
}

/// "91.20–91.31 µs".
Cell span_cell(double low_us, double high_us) {
  std::string low = time_cell(low_us).text;
  const std::string high = time_cell(high_us).text;
  const size_t unit = low.find(' ');
  if (unit != std::string::npos && high.ends_with(low.substr(unit))) low.erase(unit);
  return {low + "–" + high, high_us - low_us};
}

/// "1,755 (1,710–1,980)".
Cell clocks_cell(const Result& row) {
  Cell cell = number_cell(row.find_metric(metric::kClock));
  const auto low = row.find_metric(metric::kClockLow);
  const auto high = row.find_metric(metric::kClockHigh);
  if (low && high) cell.text += fmt::format(" ({}–{})", format_number(*low), format_number(*high));
  return cell;
}

Cell throttled_cell(const Result& row) {
  Cell cell = count_cell(row.throttled_samples.size());
  if (!row.throttle_reasons.empty()) cell.text += " (" + describe_throttling(row) + ")";
  if (is_throttled(row)) cell.tone = Tone::warning;
  return cell;
}

std::vector<Cell> statistics_cells(const Result& row) {
  const auto count_of = [&](const char* name) {
    return quantity_cell(name, row.find_metric(name));
  };
  const auto [least, greatest] = std::ranges::minmax(row.samples);
  const Estimate time = estimate(row.samples);
  return {{row.impl},
          count_cell(row.samples.size()),
          count_of(metric::kTimedCalls),
          time_cell(least),
          time_cell(time.median),
          time_cell(greatest),
          time_cell(standard_deviation(row.samples)),
          span_cell(time.low, time.high),
          clocks_cell(row),
          count_of(metric::kCandidates),
          throttled_cell(row)};
}

/// Four digits, which is one more than fp16 holds, and every digit of a whole part.
std::string format_element(double value) {
  const bool is_long = std::abs(value) >= 1e3 && std::abs(value) < 1e15;
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

std::string printed_corner(const Result& row) {
  std::string text;
  for (const std::vector<double>& values : row.corner) {
    for (const double value : values) text += format_element(value) + " ";
    text += '\n';
  }
  return text;
}

RowGroup corner_group(const Case& each, const Rows& alike) {
  RowGroup group = detailed_heading(each);
  std::vector<std::string> impls;
  for (const Result* row : alike) impls.push_back(row->impl);
  group.title = tr("{} by {}", group.title, join(impls, tr(", ")));
  for (const std::vector<double>& values : alike.front()->corner) {
    Row row{.cells = {{.text = std::to_string(group.rows.size()), .tone = Tone::muted}}};
    for (const double value : values) row.cells.push_back({format_element(value), value});
    group.rows.push_back(std::move(row));
  }
  return group;
}

}  // namespace

bool has_case_table(const BenchmarkRows& benchmark) {
  return !display_of(benchmark.name).table.columns.empty();
}

RowGroup detailed_heading(const Case& each) {
  const Result& first = *each.rows.front();
  if (display_of(first.benchmark).table.columns.empty()) return case_heading(each);
  Params title;
  std::vector<std::string> details{describe_arithmetic(first.params)};
  for (const auto& [name, value] : without_neutral(first.benchmark, first.params)) {
    if (name == "dtype" || name == "shape") {
      title.set(name, value);
    } else if (name != "accumulate" && name != "cores") {
      const std::string text = to_string(value);
      details.push_back(tr(name) + " " + (std::holds_alternative<bool>(value) ? tr(text) : text));
    }
  }
  return {to_string(title),
          join_known({join_known(details, tr(", ")), describe_context(each)}, tr("; "))};
}

Table case_table(const BenchmarkRows& benchmark, Legend& legend) {
  const CaseTable& declared = display_of(benchmark.name).table;
  const bool is_best = declared.baseline == kBestPeer;
  const auto is_baseline = [&](const Result& row) {
    return is_best ? is_peer(row) : row.impl == declared.baseline;
  };
  const std::string against(is_best ? tr("best peer") : peer_family(declared.baseline));
  const Resources resources(benchmark);
  Table table{.columns = {{""}, {tr("time"), ColumnKind::number}, {"", ColumnKind::interval}}};
  for (const char* name : declared.columns) table.columns.push_back(column_of(name).column);
  table.columns.insert(table.columns.end(),
                       {{tr("vs {}", against), ColumnKind::number},
                        {tr("verdict")},
                        {tr("vs {}", tr("the best on pages")), ColumnKind::number},
                        {tr("caveat")}});
  resources.end_columns(table);
  for (const Case& each : benchmark.cases) {
    RowGroup& group = table.groups.emplace_back(detailed_heading(each));
    const Result* fastest = fastest_row(each, is_any);
    const Result* baseline = fastest_row(each, is_baseline);
    const Result* paged =
        fastest_row(each, is_unpaged) == nullptr ? nullptr : fastest_row(each, is_paged_peer);
    for (const Result* result : each.rows) {
      Row& row = group.rows.emplace_back(begin_row(*result, result->impl));
      if (!has_primary(*result)) continue;
      const auto comparison = result == baseline ? std::nullopt : compare_rows(*result, baseline);
      append(row, time_cells(*result, fastest));
      for (const char* name : declared.columns)
        row.cells.push_back(column_of(name).cell(result->find_metric(name)));
      append(row, {ratio_cell(comparison), verdict_cell(comparison),
                   ratio_cell(compare_with_peer(*result, paged)), caveat_cell(*result)});
      resources.end_row(row, *result, legend);
    }
  }
  finish(table, legend);
  return table;
}

Table statistics_table(const BenchmarkRows& benchmark) {
  Table table{.columns = {{""}}};
  for (const char* title : {"samples", "calls", "min", "median", "max", "std dev", "95% interval",
                            "clock (MHz)", "tried"}) {
    table.columns.push_back({tr(title), ColumnKind::number});
  }
  table.columns.push_back({tr("throttled")});
  for (const Case& each : benchmark.cases) {
    RowGroup group = detailed_heading(each);
    for (const Result* result : each.rows) {
      if (has_primary(*result) && !result->samples.empty())
        group.rows.push_back({statistics_cells(*result)});
    }
    add_unless_empty(table, std::move(group));
  }
  drop_empty_columns(table);
  explain(table, tr("calls"), tr("timed in all; a sample is the mean of its share of them"));
  explain(table, tr("tried"), tr("the library's kernels, of which the fastest was kept"));
  return table;
}

Table corners_table(const BenchmarkRows& benchmark) {
  Table table{.columns = {{tr("row")}}};
  for (const Case& each : benchmark.cases) {
    for (const Rows& alike : split_by(each.rows, printed_corner)) {
      add_unless_empty(table, corner_group(each, alike));
      for (const std::vector<double>& values : alike.front()->corner) {
        for (size_t i = table.columns.size() - 1; i < values.size(); ++i)
          table.columns.push_back({std::to_string(i), ColumnKind::number});
      }
    }
  }
  return table;
}

}  // namespace warpgauge::report
