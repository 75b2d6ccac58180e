#include "measure/timing/counted.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "gpu/host/counters.hpp"
#include "measure/timing/sampling.hpp"

namespace warpgauge {

void add_counters(Rig& rig, Timer& timer, Timing timing, Result& row) {
  const auto run_sample = [&] {
    timer.enqueue();
    rig.stream.synchronize();
  };
  // The cache starts as it does in a timed sample.
  const auto prepare = [&] {
    const bool is_warm = timing == Timing::hot || timing == Timing::host;
    if (is_warm) run_sample();
    timer.restore();
    if (!is_warm) rig.evictor.evict(rig.stream.get());
    rig.stream.synchronize();
  };
  try {
    const std::vector<double> values =
        read_counters({"sm__warps_active.avg.pct_of_peak_sustained_active", "dram__bytes_read.sum",
                       "dram__bytes_write.sum"},
                      prepare, run_sample);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      throw unsupported_error("the card gave no values");
    const auto calls = static_cast<double>(timer.calls());
    row.metrics[metric::kAchievedOccupancy] = tidy(values[0]);
    row.metrics[metric::kDramRead] = std::round(values[1] / calls);
    row.metrics[metric::kDramWritten] = std::round(values[2] / calls);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    row.notes.push_back(std::string("no hardware counters: ") + error.what());
  }
}

}  // namespace warpgauge
