#pragma once

// A small CSV report, and ways to edit it as a spreadsheet would.

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "report/reading.hpp"
#include "results/csv/reader.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {

using Table = std::vector<std::vector<std::string>>;

constexpr const char* kRunId = "20300102-030405-0badcafe";
constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline std::string csv_of(const ResultSet& results) {
  return render_report(results, ReportFormat::csv);
}

/// Holds every field, and the warnings.
inline std::string json_of(const ResultSet& results) {
  return render_report(results, ReportFormat::json);
}

inline ResultSet read(const std::string& bytes) {
  const TempDir folder;
  ResultSet results;
  read_csv(folder.write("a.csv", bytes), results);
  return results;
}

inline std::string refusal(const std::string& bytes) {
  return error_from([&] { read(bytes); });
}

/// On lines 2 to 5 of its CSV; the last takes two.
inline ResultSet example() {
  Result point =
      probe_row("memory/latency", {{"size_bytes", int64_t{256}}}, "latency_cycles", 32.5, 1);
  point.axis = "size_bytes";
  point.sass = "16 LDG, 1 BRA";
  point.whole = {{{"hint", "ca"}}, 1};
  point.kind = BenchmarkKind::probe;
  Result wrong = failed_row("triton", Status::wrong, "=1; \"5 µs\",\nand more");
  wrong.mismatch = {"out", 9'007'199'254'740'993, 1.25e-5, -kInfinity, std::nan("")};
  ResultSet results =
      one_run({kernel_row("cuda", 91.234), kernel_row("torch", 120.5), point, wrong});
  results.runs[0].id = kRunId;
  for (Result& row : results.results) row.run = kRunId;
  return results;
}

inline Table example_table() { return parse_csv(csv_of(example())); }

/// With every cell in quotes.
inline std::string saved(const Table& table, const std::string& separator = ",",
                         const char* end = "\r\n") {
  std::string text;
  for (const auto& row : table) {
    for (const std::string& cell : row) {
      text += (&cell == &row.front() ? "" : separator) + '"';
      for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
      text += '"';
    }
    text += end;
  }
  return text;
}

inline std::string& cell(Table& table, size_t line, const std::string& column) {
  return table.at(line - 1).at(std::ranges::find(table[0], column) - table[0].begin());
}

inline std::string edited(size_t line, const std::string& column, const std::string& text) {
  Table table = example_table();
  cell(table, line, column) = text;
  return saved(table);
}

inline void expect_example(const std::string& bytes) {
  EXPECT_EQ(json_of(read(bytes)), json_of(example()));
}

inline Table without(Table table, std::initializer_list<const char*> columns) {
  for (const char* column : columns) {
    const auto place = std::ranges::find(table[0], column) - table[0].begin();
    for (auto& row : table) row.erase(row.begin() + place);
  }
  return table;
}

/// As reports were before they had an exact copy of the figures, a check's verdict, and the
/// columns that say what a row is.
inline Table of_first_release(Table table) {
  return without(std::move(table), {"check_verdict", "check_evidence", "exact_metrics", "kind",
                                    "role", "flags", "plugin"});
}

}  // namespace warpgauge::testing
