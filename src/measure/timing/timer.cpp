#include "measure/timing/timer.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/host/check.hpp"

namespace warpgauge {
namespace {

constexpr double kWarmUpMs = 2;
constexpr double kHostCalls = 1000;
constexpr double kLongestHostSampleMs = 20;

}  // namespace

Timer::Timer(Rig& rig, Implementation& impl, std::span<const Call> sets, Timing timing,
             int64_t calls, std::function<void()> restore)
    : rig_(rig),
      impl_(impl),
      sets_(std::ssize(sets)),
      timing_(timing),
      calls_(calls),
      restore_(std::move(restore)) {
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
    restore();
    enqueue();
    rig_.stream.synchronize();
    return stopwatch.elapsed_ms();
  };
  for (double total_ms = 0; total_ms < kWarmUpMs;) total_ms += run_ms();
  if (timing_ != Timing::host || restores()) return;
  const double call_ms = run_ms() / static_cast<double>(calls_);
  calls_ =
      std::max<int64_t>(std::llround(std::min(kHostCalls, kLongestHostSampleMs / call_ms)), sets_);
}

bool Timer::go_without_gate() {
  uses_gate_ = !uses_graph(timing_);
  return !uses_gate_;
}

std::optional<Sample> Timer::sample() {
  cudaStream_t stream = rig_.stream.get();
  const auto between_events = [&] {
    start_.record(stream);
    enqueue();
    if (joins_streams_) check(cudaDeviceSynchronize(), "waiting for the GPU");
    stop_.record(stream);
  };
  bool held = true;
  restore();
  rig_.stream.synchronize();
  if (timing_ == Timing::host) {
    CacheEvictor::unpin_lines();
    between_events();
  } else {
    if (timing_ == Timing::hot) {
      CacheEvictor::unpin_lines();
      enqueue();  // Another implementation has had the cache since the last sample.
      restore();
    } else {
      rig_.evictor.evict(stream);
    }
    uses_gate_ ? void(held = rig_.gate.hold(stream, between_events)) : between_events();
  }
  // The sensors are read while the calls run.
  Sample sample{.clock_mhz = rig_.sensors.sm_clock_mhz(),
                .throttle_reasons = rig_.sensors.throttle_reasons()};
  sample.time_us = stop_.since_us(start_) / static_cast<double>(calls_);
  return held ? std::optional(sample) : std::nullopt;
}

}  // namespace warpgauge
