#include "measure/timing/energy.hpp"

#include <array>
#include <cmath>
#include <functional>

namespace warpgauge {
namespace {

/// Of one `enqueue`, which takes about `time_us`.
std::optional<double> energy_of(Rig& rig, const std::function<void()>& enqueue, double time_us) {
  constexpr double kBatchUs = 10'000;
  constexpr double kSettleMs = 300;
  constexpr double kWindowMs = 1500;
  constexpr double kGiveUpMs = 20'000;
  const auto samples_per_batch = static_cast<int64_t>(std::ceil(kBatchUs / time_us));

  // Power is taken between two steps of the counter, and the rate of calls between the ends of two
  // batches. One batch is always queued.
  struct Mark {
    double time_ms;
    double total;
  };
  const auto rate_of = [](const std::vector<Mark>& marks) {
    return (marks.back().total - marks.front().total) /
           (marks.back().time_ms - marks.front().time_ms);
  };
  std::vector<Mark> joules;
  std::vector<Mark> calls;
  const auto has_enough = [&] {
    return calls.size() > 1 && !joules.empty() &&
           joules.back().time_ms - joules.front().time_ms >= kWindowMs;
  };
  std::optional<double> last_j = rig.sensors.energy_j();
  const std::array<Event, 2> batch_done;
  const Stopwatch stopwatch;
  for (int64_t batch = 0; last_j && !has_enough() && stopwatch.elapsed_ms() < kGiveUpMs; ++batch) {
    for (int64_t i = 0; i < samples_per_batch; ++i) enqueue();
    batch_done.at(batch % 2).record(rig.stream.get());
    if (batch == 0) continue;
    do {
      const std::optional<double> now_j = rig.sensors.energy_j();
      if (now_j && now_j != last_j && stopwatch.elapsed_ms() > kSettleMs)
        joules.push_back({stopwatch.elapsed_ms(), *now_j});
      last_j = now_j;
    } while (!batch_done.at((batch - 1) % 2).is_done());
    if (stopwatch.elapsed_ms() > kSettleMs)
      calls.push_back({stopwatch.elapsed_ms(), static_cast<double>(batch * samples_per_batch)});
  }
  rig.stream.synchronize();
  return has_enough() ? std::optional(rate_of(joules) / rate_of(calls)) : std::nullopt;
}

}  // namespace

std::optional<double> measure_energy_j(Rig& rig, Timer& timer, double call_time_us) {
  const auto calls = static_cast<double>(timer.calls());
  const auto restore = [&] { timer.restore(); };
  const auto sample = [&] {
    restore();
    timer.enqueue();
  };
  const auto whole_j = energy_of(rig, sample, call_time_us * calls);
  const auto restoring_j = timer.restores() ? energy_of(rig, restore, call_time_us * calls) : 0.0;
  if (!whole_j || !restoring_j || *whole_j <= *restoring_j) return std::nullopt;
  return (*whole_j - *restoring_j) / calls;
}

}  // namespace warpgauge
