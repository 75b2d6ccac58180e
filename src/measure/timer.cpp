#include "measure/timer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace warpgauge {
namespace {

constexpr double kWarmUpMs = 2;
constexpr double kHostCalls = 1000;
constexpr double kLongestHostSampleMs = 20;

bool uses_graph(Timing timing) { return timing == Timing::steady || timing == Timing::hot; }

}  // namespace

Timer::Timer(Rig& rig, Implementation& impl, std::span<const Call> sets, Timing timing,
             int64_t calls)
    : rig_(rig), impl_(impl), sets_(std::ssize(sets)), timing_(timing), calls_(calls) {
  impl_.bind(sets);
  if (uses_graph(timing_)) impl_.record(calls_);
}

void Timer::enqueue() {
  if (uses_graph(timing_)) {
    impl_.replay();
  } else {
    impl_.enqueue(calls_);
  }
}

void Timer::warm_up() {
  const auto run_ms = [&] {
    const Stopwatch stopwatch;
    enqueue();
    rig_.stream.synchronize();
    return stopwatch.elapsed_ms();
  };
  for (double total_ms = 0; total_ms < kWarmUpMs;) total_ms += run_ms();
  if (timing_ != Timing::host) return;
  const double call_ms = run_ms() / static_cast<double>(calls_);
  calls_ =
      std::max<int64_t>(std::llround(std::min(kHostCalls, kLongestHostSampleMs / call_ms)), sets_);
}

std::optional<Sample> Timer::sample() {
  cudaStream_t stream = rig_.stream.get();
  const auto between_events = [&] {
    start_.record(stream);
    enqueue();
    stop_.record(stream);
  };
  bool held = true;
  rig_.stream.synchronize();
  if (timing_ == Timing::host) {
    CacheEvictor::unpin_lines();
    between_events();
  } else {
    if (timing_ == Timing::hot) {
      CacheEvictor::unpin_lines();
      enqueue();  // Another implementation has had the cache since the last sample.
    } else {
      rig_.evictor.evict(stream);
    }
    held = rig_.gate.hold(stream, between_events);
  }
  // The sensors are read while the calls run.
  Sample sample{.clock_mhz = rig_.sensors.sm_clock_mhz(),
                .throttle_reasons = rig_.sensors.throttle_reasons()};
  sample.time_us = stop_.since_us(start_) / static_cast<double>(calls_);
  return held ? std::optional(sample) : std::nullopt;
}

std::optional<double> measure_energy_j(Rig& rig, Timer& timer, double call_time_us) {
  constexpr double kBatchUs = 10'000;
  constexpr double kSettleMs = 300;
  constexpr double kWindowMs = 1500;
  constexpr double kGiveUpMs = 20'000;
  const auto samples_per_batch = static_cast<int64_t>(
      std::ceil(kBatchUs / (call_time_us * static_cast<double>(timer.calls()))));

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
    for (int64_t i = 0; i < samples_per_batch; ++i) timer.enqueue();
    batch_done.at(batch % 2).record(rig.stream.get());
    if (batch == 0) continue;
    do {
      const std::optional<double> now_j = rig.sensors.energy_j();
      if (now_j && now_j != last_j && stopwatch.elapsed_ms() > kSettleMs)
        joules.push_back({stopwatch.elapsed_ms(), *now_j});
      last_j = now_j;
    } while (!batch_done.at((batch - 1) % 2).is_done());
    if (stopwatch.elapsed_ms() > kSettleMs)
      calls.push_back(
          {stopwatch.elapsed_ms(), static_cast<double>(batch * samples_per_batch * timer.calls())});
  }
  rig.stream.synchronize();
  return has_enough() ? std::optional(rate_of(joules) / rate_of(calls)) : std::nullopt;
}

}  // namespace warpgauge
