#include "measure/probe_context.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstring>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/statistics.hpp"
#include "gpu/host/check.hpp"
#include "measure/blank_row.hpp"
#include "measure/spec/axes.hpp"
#include "measure/timing/sampling.hpp"
#include "measure/timing/sm_clock.hpp"
#include "measure/timing/surroundings.hpp"

namespace warpgauge {
namespace {

bool is_better_lower(std::string_view name) {
  return name.ends_with("_cycles") || name.ends_with("_ns") || name.ends_with("_us");
}

void take_in(Reading reading, Result& row) {
  row.metrics = std::move(reading.metrics);
  row.notes = std::move(reading.notes);
  if (reading.primary.empty()) return;
  row.primary = reading.primary;
  row.better = is_better_lower(row.primary) ? "lower" : "higher";
  row.metrics[row.primary] = reading.median();
  for (const double value : reading.samples) row.samples.push_back(tidy(value));
}

}  // namespace

double Reading::median() const { return estimate(samples).median; }

ProbeContext::ProbeContext(Rig& rig, const Benchmark& benchmark, Params params, Settings settings,
                           std::function<void()> on_progress)
    : rig_(rig),
      benchmark_(benchmark),
      params_(std::move(params)),
      settings_(std::move(settings)),
      on_progress_(std::move(on_progress)) {}

std::vector<std::string> ProbeContext::choices(std::string_view name) const {
  if (params_.find(name) != nullptr) return {params_.text(name)};
  return std::ranges::find(benchmark_.parameters, name, &Parameter::name)->choices;
}

std::vector<int64_t> ProbeContext::integers(std::string_view name,
                                            std::vector<int64_t> usual) const {
  if (params_.find(name) != nullptr) return {params_.integer(name)};
  return usual;
}

std::vector<int64_t> ProbeContext::sizes(int64_t first, int64_t last, int64_t per_octave) const {
  const Parameter& size =
      *std::ranges::find(benchmark_.parameters, metric::kSize, &Parameter::name);
  return integers(metric::kSize, sweep_sizes(size, first, last, per_octave, settings_));
}

Reading ProbeContext::sample(const std::string& primary,
                             const std::function<double()>& take) const {
  Reading reading{primary};
  take();
  for (int64_t i = 0; i < settings_.samples; ++i) {
    on_progress_();
    reading.samples.push_back(take());
  }
  return reading;
}

std::byte* ProbeContext::zeroed_readout(size_t size_bytes) {
  rig_.stream.synchronize();
  if (!readout_ || size_bytes > readout_bytes_) {
    readout_bytes_ = std::max<size_t>(size_bytes, 256 * kKiB);
    readout_.emplace(readout_bytes_);
  }
  std::memset(readout_->data(), 0, size_bytes);
  return readout_->data();
}

double ProbeContext::clock_mhz() {
  const std::optional<double> reported = rig_.sensors.sm_clock_mhz();
  if (!clock_mhz_ || reported != reported_clock_mhz_) clock_mhz_ = measure_clock_mhz(rig_);
  reported_clock_mhz_ = reported;
  return *clock_mhz_;
}

Result& ProbeContext::begin_row(const Params& at) {
  Result& row = rows_.emplace_back(
      blank_row(benchmark_, benchmark_.native.front().name, at, settings_.changed));
  row.params.update(params_);
  return row;
}

void ProbeContext::add_nanoseconds(Metrics& metrics) {
  constexpr std::string_view kEnding = "_cycles";
  for (const auto& [name, cycles] : Metrics(metrics)) {
    if (name.ends_with(kEnding))
      metrics.try_emplace(name.substr(0, name.size() - kEnding.size()) + "_ns",
                          1e3 * cycles / clock_mhz());
  }
  for (auto& [name, value] : metrics) {
    if (value != std::floor(value)) value = tidy(value);
  }
}

std::optional<Metrics> ProbeContext::row(const Params& at, const Proof& proof,
                                         const std::function<Reading()>& read) {
  on_progress_();
  Result& row = begin_row(at);
  row.status = proof.status;
  row.reason = proof.reason;
  row.sass = proof.sass;
  if (!row.was_measured()) return std::nullopt;
  try {
    take_in(read(), row);
  } catch (const WrongResult& error) {
    row.status = Status::wrong;
    row.reason = error.what();
  } catch (const Error& error) {
    if (!context_is_alive()) throw;
    row.status = status_of(error.kind());
    row.reason = error.what();
  }
  if (!row.was_measured()) return std::nullopt;
  if (!row.samples.empty()) {
    row.throttle_reasons = rig_.sensors.throttle_reasons();
    for (int64_t i = 0; !row.throttle_reasons.empty() && i < std::ssize(row.samples); ++i)
      row.throttled_samples.push_back(i);
    row.metrics.try_emplace(metric::kClock, clock_mhz());
  }
  add_nanoseconds(row.metrics);
  return row.metrics;
}

Curve ProbeContext::curve(const Params& series, const std::string& axis,
                          const std::vector<int64_t>& xs, const Proof& proof,
                          const std::function<Reading(int64_t)>& read) {
  Curve points;
  if (proof.status == Status::wrong || proof.status == Status::unsupported) {
    row(series, proof, {});
    return points;
  }
  for (const int64_t x : xs) {
    Params at = series;
    at.set(axis, x);
    const std::optional<Metrics> metrics = row(at, proof, [&] { return read(x); });
    rows_.back().axis = axis;
    if (metrics) points.push_back({static_cast<double>(x), metrics->at(rows_.back().primary)});
  }
  return points;
}

void ProbeContext::finding(const Params& series, const std::string& name, const std::string& text,
                           Metrics metrics) {
  const auto doubt = std::ranges::find(rows_, Status::unverified, &Result::status);
  const std::string reason = doubt == rows_.end() ? "" : doubt->reason;
  add_nanoseconds(metrics);
  Result& row = begin_row(series);
  row.params.set(kFindingParameter, name);
  row.status = reason.empty() ? Status::ok : Status::unverified;
  row.reason = reason;
  row.finding = text;
  row.metrics = std::move(metrics);
}

std::string ProbeContext::describe_cycles(double cycles) {
  const double time_ns = 1e3 * cycles / clock_mhz();
  return fmt::format("{:.0f} cycles ({:.{}f} ns)", cycles, time_ns, time_ns < 100 ? 1 : 0);
}

std::vector<Result> ProbeContext::finish() {
  if (rows_.empty())
    row({}, {Status::unsupported, "these parameters and settings leave nothing to measure"}, {});
  for (Result& row : rows_) row.whole = {params_, std::ssize(rows_)};
  return std::move(rows_);
}

std::vector<Result> run_probe(Rig& rig, const Benchmark& benchmark, const Params& params,
                              const Settings& settings, const std::function<void()>& on_progress) {
  constexpr int64_t kWakingCycles = 40'000'000;
  return marked_if_shared(rig.sensors, [&] {
    ProbeContext context(rig, benchmark, params, settings, on_progress);
    spin(rig.stream.get(), kWakingCycles);
    rig.stream.synchronize();
    nvtxRangePushA("warpgauge");
    try {
      benchmark.probe(context);
    } catch (const Error& error) {
      if (!context_is_alive()) throw;
      context.row({}, {status_of(error.kind()), error.what()}, {});
    }
    nvtxRangePop();
    return context.finish();
  });
}

}  // namespace warpgauge
