#pragma once

// What a benchmark declares about how its rows are shown and compared. Reports look it up by the
// name in a row, so results of any age are shown alike.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/params.hpp"

namespace warpgauge {

/// A figure for the top of a report: the best `metric` of the rows in which `parameter` is `value`.
struct HeadlineRule {
  const char* label;
  const char* parameter;
  const char* value;
  const char* metric;
};

/// A table with a line for each implementation of each case.
struct CaseTable {
  std::vector<const char*>
      columns;           ///< Metrics, after the time. With none, the usual table is used.
  std::string baseline;  ///< The peer that the others are held against.
  std::string subtitle;
  Params neutral;  ///< Values that change nothing, which a case's heading leaves out.
};

/// The rows with these values give what a unit of the tensor cores sustains on random data.
struct SustainedRule {
  const char* unit;  ///< "tensor_fp16".
  Params values;
};

struct Display {
  std::vector<HeadlineRule> headlines;
  CaseTable table;
  bool is_meant_to_throttle = false;  ///< It drives the card to its power limit on purpose.
  bool has_steps = false;  ///< Its curves over size step where a cache ends, and a step may move.
  /// Whether the host, more than the card, decides the time of a row with these parameters.
  std::function<bool(const Params&)> depends_on_host;
  std::vector<SustainedRule> sustained;
  /// False where the time goes on comparing and selecting, which no ceiling counts.
  bool is_ranked_by_ceiling = true;
};

/// By the benchmarks' full names. A Registration enters one.
std::map<std::string, Display, std::less<>>& displays();

/// The default for a benchmark that this build does not have.
const Display& display_of(std::string_view benchmark);

}  // namespace warpgauge
