#pragma once

// A tensor ceiling is measured on zeros. Random data draws more power, so a card sustains less.

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "results/grouping.hpp"

namespace warpgauge::report {

/// What the rows of one run, which must outlive it, say of that.
class SustainedRates {
 public:
  explicit SustainedRates(const Rows& rows);

  /// The best row that measured it for a unit such as "tensor_fp16". Null if there is none.
  [[nodiscard]] const Result* of_unit(const std::string& unit) const;

  /// The unit of the tensor ceiling that a kernel's row was scored against. Empty if its score is
  /// of bytes, of other cores, or of a library's rate, which no instruction here need reach.
  [[nodiscard]] std::string unit_bounding(const Result& row) const;

  /// The rate that is sustained by that unit.
  [[nodiscard]] std::optional<double> rate_for(const Result& row) const;

  /// The row's own rate, in percent of that.
  [[nodiscard]] std::optional<double> percent_for(const Result& row) const;

 private:
  std::vector<std::pair<std::string, double>> ceilings_;
  std::map<std::string, const Result*> sustained_;
};

/// The benchmark that measures it for `unit`, if any does.
std::optional<std::string> benchmark_sustaining(const std::string& unit);

}  // namespace warpgauge::report
