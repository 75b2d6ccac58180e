#include "measure/timing/surroundings.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/marks.hpp"
#include "core/stopwatch.hpp"

namespace warpgauge {

bool is_shared(const Sensors& sensors) { return sensors.processes().value_or(0) > 1; }

std::vector<Result> marked_if_shared(const Sensors& sensors,
                                     const std::function<std::vector<Result>()>& measure) {
  const bool was_shared = is_shared(sensors);
  std::vector<Result> rows = measure();
  if (was_shared || is_shared(sensors)) std::ranges::for_each(rows, mark_busy);
  return rows;
}

Rest::Rest(Reasons throttle_reasons, std::chrono::milliseconds patience)
    : throttle_reasons_(std::move(throttle_reasons)), patience_(patience) {}

void Rest::before(const std::string& benchmark) {
  if (std::exchange(last_benchmark_, benchmark) == benchmark) return;
  const Stopwatch waited;
  while (std::ranges::count(throttle_reasons_(), kPowerCap) > 0) {
    if (waited.elapsed_ms() >= static_cast<double>(patience_.count())) {
      // Some cards report a cap even at rest, and would cost this wait at every benchmark.
      patience_ = {};
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace warpgauge
