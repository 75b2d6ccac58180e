#pragma once

// Reads reports back.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {

/// With each run of spaces made one, so that tests do not depend on widths.
inline std::string squeezed(std::string_view screen) {
  std::string words;
  for (const char c : screen) {
    if (c != ' ' || !(words.ends_with(' ') || words.ends_with('\n'))) words += c;
  }
  return words;
}

inline std::string words_of(const ResultSet& results, bool statistics = false) {
  return squeezed(render_terminal(results, false, statistics));
}

inline size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

/// By RFC 4180.
inline std::vector<std::vector<std::string>> parse_csv(const std::string& csv) {
  std::vector<std::vector<std::string>> lines{{""}};
  bool quoted = false;
  for (size_t i = 0; i < csv.size(); ++i) {
    if (csv[i] == '"' && quoted && csv[i + 1] == '"') {
      lines.back().back() += csv[++i];
    } else if (csv[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && csv[i] == ',') {
      lines.back().emplace_back();
    } else if (!quoted && csv.compare(i, 2, "\r\n") == 0) {
      lines.push_back({""});
      ++i;
    } else {
      lines.back().back() += csv[i];
    }
  }
  lines.pop_back();
  return lines;
}

using Record = std::map<std::string, std::string>;

inline std::vector<Record> csv_records(const ResultSet& results) {
  const auto lines = parse_csv(render_report(results, ReportFormat::csv));
  std::vector<Record> records(lines.size() - 1);
  for (size_t i = 0; i < records.size(); ++i) {
    for (size_t j = 0; j < lines[i + 1].size(); ++j) records[i][lines[0].at(j)] = lines[i + 1][j];
    EXPECT_EQ(records[i].size(), lines[0].size());
  }
  return records;
}

}  // namespace warpgauge::testing
