#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace warpgauge::report {

/// Present in every file, so that a column's place does not depend on what was measured.
inline constexpr std::array kUsualMetrics{
    metric::kTime,          metric::kTimeLow,     metric::kTimeHigh,     metric::kBandwidth,
    metric::kFlops,         metric::kOfCeiling,   metric::kOfPeak,       metric::kOfPeakBandwidth,
    metric::kOfPeakCompute, metric::kReadBytes,   metric::kWrittenBytes, metric::kClock,
    metric::kEnergy,        metric::kCompileCost, metric::kMeasureCost};

/// A file may lack these, as those from before they were added do.
constexpr const char* kCornerColumn = "corner";
constexpr const char* kVerdictColumn = "check_verdict";
constexpr const char* kEvidenceColumn = "check_evidence";
constexpr const char* kExactColumn = "exact_metrics";

/// Keeps the other metrics apart from the fixed columns, and from any that a user adds.
constexpr std::string_view kMetricPrefix = "metric_";

enum class CellKind { name, text, started, json, int32, int64, number, any_number };

/// A column that is read back, and where its value goes in the rows of a results file.
struct CsvColumn {
  std::string name;
  CellKind kind = CellKind::text;
  bool of_run = false;
  std::string object;  ///< "metrics", "mismatch" or "device"; empty for the row itself.
  std::string key;
  size_t place = 0;  ///< In the file, from 0.
};

/// The columns of one file. Those that follow from others, or that a user added, are left out.
class CsvHeader {
 public:
  /// Whether `cells` are the names of a report's columns.
  static bool matches(const std::vector<std::string>& cells);

  /// Throws a usage error if a column is there twice.
  explicit CsvHeader(const std::vector<std::string>& cells);

  /// Throws a usage error that names a column which every report has, and this one lacks.
  void require_all() const;

  /// Null if absent.
  [[nodiscard]] const CsvColumn* find(std::string_view name) const;
  [[nodiscard]] const std::vector<CsvColumn>& columns() const { return columns_; }

 private:
  std::vector<CsvColumn> columns_;
};

}  // namespace warpgauge::report
