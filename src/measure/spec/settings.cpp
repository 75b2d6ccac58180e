#include "measure/spec/settings.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

constexpr std::array kTimingNames{"steady", "cold", "hot", "host"};

}  // namespace

std::string to_string(Timing timing) { return kTimingNames.at(static_cast<size_t>(timing)); }

Timing parse_timing(std::string_view text) {
  const auto* name = std::ranges::find(kTimingNames, to_lower(trim(text)));
  if (name != kTimingNames.end()) return static_cast<Timing>(name - kTimingNames.begin());
  throw usage_error(unknown_name("timing mode", text, {kTimingNames.begin(), kTimingNames.end()}));
}

const std::vector<Parameter>& measurement_parameters() {
  static const Settings defaults;
  static const std::vector<Parameter> parameters{
      {"pdl", defaults.pdl, "programmatic dependent launch, for our kernels and Triton's"},
      {"clusters", defaults.clusters, "thread block clusters; off takes the portable paths"},
      {"rtol", 0.0, "relative tolerance, in place of the one that follows from the computation"},
      {"atol", 0.0, "absolute tolerance"},
      {"budget_ms", defaults.budget_ms, "time for the samples of one implementation"},
      {"precision", defaults.precision, "relative error of the median at which sampling stops"},
      {"iterations", int64_t{0}, "time exactly this many calls of each implementation", true},
      {"corner", defaults.corner, "keep a corner of the first output in the row"},
      {"samples", defaults.samples, "for each row of a probe"},
      {"per_octave", int64_t{0}, "points of a probe's curve from one size to its double", true},
      {"min_bytes", int64_t{0}, "where a probe's curve over sizes starts", true},
      {"max_bytes", int64_t{0}, "where it ends", true},
  };
  return parameters;
}

Settings::Settings(Timing mode, Params changes) : timing(mode), changed(std::move(changes)) {
  const auto flag = [&](const char* name, bool initial) {
    return changed.find(name) != nullptr ? changed.flag(name) : initial;
  };
  const auto amount = [&](const char* name) -> std::optional<double> {
    if (changed.find(name) == nullptr) return std::nullopt;
    if (changed.real(name) < 0) throw usage_error(std::string(name) + " must not be negative");
    return changed.real(name);
  };
  if (changed.find("seed") != nullptr) seed = changed.integer("seed");
  pdl = flag("pdl", pdl);
  clusters = flag("clusters", clusters);
  energy = flag("energy", energy);
  counters = flag("counters", counters);
  profile = flag("profile", profile);
  tolerance = {amount("rtol"), amount("atol")};
  budget_ms = amount("budget_ms").value_or(budget_ms);
  precision = amount("precision").value_or(precision);
  const auto count = [&](const std::string& name, int64_t most) -> std::optional<int64_t> {
    if (changed.find(name) == nullptr) return std::nullopt;
    if (changed.integer(name) < 1 || changed.integer(name) > most)
      throw usage_error(name + " must be from 1 to " + std::to_string(most));
    return changed.integer(name);
  };
  samples = count("samples", 10'000).value_or(samples);
  iterations = count("iterations", 1'000'000);
  corner = flag("corner", corner);
  per_octave = count("per_octave", 64);
  min_bytes = count("min_bytes", 1024 * kGiB);
  max_bytes = count("max_bytes", 1024 * kGiB);
  if (min_bytes && max_bytes && *min_bytes > *max_bytes)
    throw usage_error("min_bytes is above max_bytes");
}

}  // namespace warpgauge
