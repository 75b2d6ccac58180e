// The tensor cores under a lasting load: their rate, each SM's share of it, and the sensors.

#include <algorithm>
#include <cmath>
#include <map>

#include "core/health_rows.hpp"
#include "core/statistics.hpp"
#include "core/stopwatch.hpp"
#include "measure/probe_context.hpp"
#include "probes/health/tensor_load.hpp"

namespace warpgauge::health {
namespace {

constexpr double kLaunchUs = 20'000;
constexpr size_t kMostSamples = 15;

/// What the launches have shown. Rates and sensors are in the order of the launches.
struct Log {
  std::vector<double> gflops;
  std::map<std::string, std::vector<double>> sensors;
  std::map<std::string, int> throttled_launches;
  std::map<int64_t, std::vector<double>> times_ns_by_sm;
};

double time_launch_us(Rig& rig, const TensorLoad& load, int rounds, Log* log) {
  rig.start.record(rig.stream.get());
  load.launch(rig.stream.get(), rounds);
  rig.stop.record(rig.stream.get());
  if (log != nullptr) {
    if (const auto power_w = rig.sensors.power_w())
      log->sensors[metric::kPower].push_back(*power_w);
    if (const auto degrees = rig.sensors.temperature_c())
      log->sensors[kTemperature].push_back(*degrees);
    for (const std::string& reason : rig.sensors.throttle_reasons())
      ++log->throttled_launches[reason];
  }
  return rig.stop.since_us(rig.start);
}

void log_sms(std::span<const SmReport> reports, Log& log) {
  std::vector<double> clocks_mhz;
  for (const SmReport& report : reports) {
    const auto time_ns = static_cast<double>(report.time_ns);
    log.times_ns_by_sm[report.sm].push_back(time_ns);
    clocks_mhz.push_back(1e3 * static_cast<double>(report.cycles) / time_ns);
  }
  log.sensors[metric::kClock].push_back(estimate(clocks_mhz).median);
}

/// The clock takes a while to find the power limit.
std::span<const double> later_half(std::span<const double> values) {
  return values.subspan(values.size() / 2);
}

void add_slowest_sm(const Log& log, Metrics& metrics) {
  std::vector<double> times_ns;
  double longest_ns = 0;
  for (const auto& [sm, each] : log.times_ns_by_sm) {
    times_ns.push_back(estimate(each).median);
    if (times_ns.back() <= longest_ns) continue;
    longest_ns = times_ns.back();
    metrics[kSlowestSm] = static_cast<double>(sm);
  }
  metrics[kTestedSms] = static_cast<double>(times_ns.size());
  metrics[kSlowestRate] = 100 * estimate(times_ns).median / longest_ns;
}

Reading reading_of(const Log& log) {
  Reading reading{metric::kFlops};
  const std::span<const double> settled = later_half(log.gflops);
  const size_t count = std::min(settled.size(), kMostSamples);
  for (size_t i = 0; i < count; ++i) {
    const size_t first = i * settled.size() / count;
    reading.samples.push_back(
        estimate(settled.subspan(first, (i + 1) * settled.size() / count - first)).median);
  }
  for (const auto& [name, values] : log.sensors)
    reading.metrics[name] = estimate(later_half(values)).median;
  for (const auto& [reason, launches] : log.throttled_launches)
    reading.metrics[throttled_by(reason)] =
        100.0 * launches / static_cast<double>(log.gflops.size());
  add_slowest_sm(log, reading.metrics);
  return reading;
}

Reading read_load(ProbeContext& context) {
  constexpr int kTrialRounds = 8;
  Rig& rig = context.rig();
  const TensorLoad load(!context.settings().clusters);
  time_launch_us(rig, load, 1, nullptr);
  const int rounds = static_cast<int>(
      std::ceil(kLaunchUs * kTrialRounds / time_launch_us(rig, load, kTrialRounds, nullptr)));

  Log log;
  uint64_t digest = 0;
  const Stopwatch stopwatch;
  do {
    context.report_progress();
    const bool is_first = log.gflops.empty();
    log.gflops.push_back(load.flops_per_round() * rounds / time_launch_us(rig, load, rounds, &log) /
                         1e3);
    if (is_first) digest = usual_digest(load.reports());
    require_digest(load.reports(), digest);
    log_sms(load.reports(), log);
  } while (stopwatch.elapsed_ms() < static_cast<double>(context.params().integer("load_ms")));
  load.check_sums();
  return reading_of(log);
}

const Registration kProbe = register_probe(
    kTensor, "fp16 products on every SM at full power, with every sum checked",
    {{.name = "load_ms",
      .initial = int64_t{3000},
      .help = "how long the load lasts",
      .range = IntegerRange{1, 600'000}}},
    [](ProbeContext& context) { context.row({}, {}, [&] { return read_load(context); }); }, true,
    {.is_meant_to_throttle = true, .sustained = {{"tensor_fp16", {}}}});

}  // namespace
}  // namespace warpgauge::health
