#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "report/document/document.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// The unsupported rows of a run that share their reason with several others. One line stands for
/// them, since a missing PyTorch would otherwise fill three lines in four.
class SkippedRows {
 public:
  explicit SkippedRows(const RunRows& run);

  [[nodiscard]] bool contains(const Result& row) const {
    return row.status == Status::unsupported && reasons_.contains(row.reason);
  }

  /// One for each reason.
  [[nodiscard]] const std::vector<Paragraph>& lines() const { return lines_; }

 private:
  std::unordered_set<std::string_view> reasons_;
  std::vector<Paragraph> lines_;
};

}  // namespace warpgauge::report
