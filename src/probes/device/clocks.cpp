// The real SM clock, and what each timer costs and can tell apart.

#include "probes/device/clocks.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <set>
#include <thread>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/stopwatch.hpp"
#include "gpu/host/devices.hpp"
#include "measure/spec/axes.hpp"
#include "measure/timing/sm_clock.hpp"
#include "probes/probe_kernel.hpp"

namespace warpgauge::device {
namespace {

constexpr auto kWhole = Expectation::Scope::kernel;

const ProbeKernel kLoad("clocks", "load_cores", {.counts = {{"FFMA", kLoadUnroll}}});

// Besides the timed readings, there are two around them and three that poll.
const ProbeKernel kClock("clocks", "timer_clock", {kWhole, {{"SR_CLOCKLO", kTimerReads + 5}}});
const ProbeKernel kClock64("clocks", "timer_clock64", {kWhole, {{"SR_CLOCKLO", kTimerReads + 5}}});
const ProbeKernel kGlobal("clocks", "timer_globaltimer",
                          {kWhole, {{"SR_GLOBALTIMERLO", kTimerReads + 3}}});

void add_sensors(const Sensors& sensors, Metrics& metrics) {
  if (const auto clock_mhz = sensors.sm_clock_mhz()) metrics["reported_mhz"] = *clock_mhz;
  if (const auto power_w = sensors.power_w()) metrics[metric::kPower] = *power_w;
}

/// Counting cycles wakes the card, so NVML's reading comes first.
Reading read_idle(ProbeContext& context) {
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  Metrics at_rest;
  add_sensors(context.rig().sensors, at_rest);
  Reading reading = context.sample(metric::kClock, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return measure_clock_mhz(context.rig());
  });
  reading.metrics = at_rest;
  return reading;
}

/// Each SM has one block, which lasts as long as the launch, so its cycles over that time are the
/// clock.
Reading read_loaded(ProbeContext& context) {
  constexpr int kRounds = 20'000;
  constexpr double kSettleMs = 700;
  const Grid grid{context.device().sms, 1024, 1, whole_sm_bytes()};
  const auto clock_mhz = [&] {
    const std::span<int64_t> cycles = context.readout<int64_t>(grid.blocks);
    const double time_us = context.rig().time_us(
        [&] { kLoad.function().launch(context.stream(), grid, LoadJob{kRounds, cycles.data()}); });
    if (std::ranges::min(cycles) == 0) throw WrongResult("the arithmetic left its bounds");
    return static_cast<double>(std::ranges::max(cycles)) / time_us;
  };
  for (const Stopwatch stopwatch; stopwatch.elapsed_ms() < kSettleMs;) clock_mhz();
  Reading reading = context.sample(metric::kClock, clock_mhz);
  add_sensors(context.rig().sensors, reading.metrics);
  return reading;
}

void probe_clock(ProbeContext& context) {
  std::vector<double> clocks_mhz;
  for (const std::string& state : context.choices("state")) {
    const bool is_idle = state == "idle";
    const auto metrics = context.row({{"state", state}}, is_idle ? Proof{} : kLoad.prove(), [&] {
      return is_idle ? read_idle(context) : read_loaded(context);
    });
    if (metrics) clocks_mhz.push_back(metrics->at(metric::kClock));
  }
  if (clocks_mhz.size() < 2) return;
  context.finding(
      {}, "clock",
      fmt::format("SM clock: {:.0f} MHz from idle, and {:.0f} MHz with FP32 work on every SM",
                  clocks_mhz[0], clocks_mhz[1]),
      {{"idle_mhz", clocks_mhz[0]}, {"loaded_mhz", clocks_mhz[1]}});
}

Reading read_timer(ProbeContext& context, const ProbeKernel& kernel) {
  constexpr int kLaps = 2;
  const bool counts_ns = &kernel == &kGlobal;
  std::set<uint32_t> steps;
  Reading reading = context.sample("overhead_cycles", [&] {
    TimerReadings& readings = context.readout<TimerReadings>()[0];
    kernel.function().launch(context.stream(), {1, 1}, TimerJob{kLaps, &readings});
    context.rig().stream.synchronize();
    for (const uint64_t tick : readings.ticks) steps.insert(static_cast<uint32_t>(tick));
    return static_cast<double>(readings.cycles) / (kTimerReads + 1);
  });
  // A cycle counter is quicker than the loop that polls it, and the global timer is slower.
  const uint32_t step = counts_ns
                            ? *steps.begin()
                            : std::reduce(steps.begin(), steps.end(), 0U,
                                          [](uint32_t a, uint32_t b) { return std::gcd(a, b); });
  const double cycle_ns = 1e3 / context.clock_mhz();
  reading.metrics = {{"overhead_ns", reading.median() * cycle_ns},
                     {"resolution_ns", counts_ns ? step : step * cycle_ns},
                     {"resolution_cycles", counts_ns ? step / cycle_ns : step}};
  return reading;
}

/// The overhead is what two events with nothing between them read.
Reading read_events(ProbeContext& context) {
  constexpr int kSpins = 200;
  Rig& rig = context.rig();
  Reading reading = context.sample("overhead_ns", [&] { return 1e3 * rig.time_us([] {}); });
  std::set<int64_t> seen_ns;
  for (int64_t i = 0; i < kSpins; ++i)
    seen_ns.insert(std::llround(1e3 * rig.time_us([&] { spin(context.stream(), 20 * i); })));
  std::vector<int64_t> steps;
  std::adjacent_difference(seen_ns.begin(), seen_ns.end(), std::back_inserter(steps));
  const double cycle_ns = 1e3 / context.clock_mhz();
  const auto step_ns = static_cast<double>(std::ranges::min(steps));
  reading.metrics = {{"overhead_cycles", reading.median() / cycle_ns},
                     {"resolution_ns", step_ns},
                     {"resolution_cycles", step_ns / cycle_ns},
                     {"empty_kernel_ns", static_cast<double>(*seen_ns.begin())}};
  return reading;
}

void probe_timers(ProbeContext& context) {
  for (const std::string& timer : context.choices("timer")) {
    if (timer == "event") {
      context.row({{"timer", timer}}, {}, [&] { return read_events(context); });
      continue;
    }
    const ProbeKernel& kernel = timer == "clock" ? kClock : timer == "clock64" ? kClock64 : kGlobal;
    context.row({{"timer", timer}}, kernel.prove(), [&] { return read_timer(context, kernel); });
  }
}

const Registration kClockProbe =
    register_probe("device/clock", "the SM clock from counted cycles, idle and under load",
                   {swept("state", {"idle", "load"})}, probe_clock, true);

const Registration kTimers =
    register_probe("device/timers", "the overhead and the resolution of each timer",
                   {swept("timer", {"clock", "clock64", "globaltimer", "event"})}, probe_timers);

}  // namespace
}  // namespace warpgauge::device
