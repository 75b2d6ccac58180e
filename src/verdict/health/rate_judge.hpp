#pragma once

// Holds the rates of many cards against their reference or datasheet. A fleet's own median cannot
// show a fault that most of its cards share.

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/checkup.hpp"
#include "verdict/health/thresholds.hpp"
#include "verdict/health/yardstick.hpp"

namespace warpgauge::health {

/// Several threads may use one.
class RateJudge {
 public:
  RateJudge() = default;

  /// With a reference or thresholds that the user chose.
  RateJudge(Yardstick yardstick, const Thresholds& thresholds);

  /// Nothing if the row is no ceiling or tensor load, or no figure is known for it. Also nothing
  /// for a check that had a reference or thresholds of its own, unless this judge has some too.
  std::optional<Finding> judge(const RunInfo& run, const Result& row);

 private:
  std::optional<Expectation> expectation(const DeviceInfo& device, const Result& row);

  Yardstick yardstick_;
  Thresholds limits_;
  bool is_users_ = false;
  std::mutex mutex_;
  std::map<std::string, std::optional<Expectation>> known_;
};

}  // namespace warpgauge::health
