#include "probes/memory/rates.hpp"

#include <algorithm>
#include <bit>

#include "core/numbers.hpp"

namespace warpgauge::memory {

int64_t set_bytes_for(const ProbeContext& context, const std::string& level) {
  const auto l2_bytes = static_cast<uint64_t>(context.device().l2_bytes);
  return static_cast<int64_t>(level == "l2" ? std::bit_floor(l2_bytes / 3)
                                            : std::bit_ceil(16 * l2_bytes));
}

Reading read_bandwidth(ProbeContext& context, double bytes,
                       const std::function<double()>& time_us) {
  Reading reading = context.sample(metric::kBandwidth, [&] { return bytes / time_us() / 1e3; });
  reading.metrics[metric::kBytesPerClock] =
      1e3 * reading.median() / context.clock_mhz() / context.device().sms;
  return reading;
}

Reading read_bandwidth(ProbeContext& context, int64_t unit_bytes, int64_t fewest_units,
                       const std::function<void(int64_t units)>& enqueue) {
  constexpr double kWantedUs = 1000;
  int64_t units = std::max(fewest_units, ceil_div(64 * kMiB, unit_bytes));
  const auto time_us = [&] { return context.rig().time_us([&] { enqueue(units); }); };
  for (int round = 0; round < 2; ++round)
    units = std::max(fewest_units,
                     static_cast<int64_t>(static_cast<double>(units) * kWantedUs / time_us()));
  return read_bandwidth(context, static_cast<double>(units * unit_bytes), time_us);
}

}  // namespace warpgauge::memory
