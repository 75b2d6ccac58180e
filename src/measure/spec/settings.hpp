#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/params.hpp"
#include "measure/check/tolerance.hpp"
#include "measure/spec/benchmark.hpp"

namespace warpgauge {

enum class Timing { steady, cold, hot, host };

constexpr bool uses_graph(Timing mode) { return mode == Timing::steady || mode == Timing::hot; }

std::string to_string(Timing timing);
Timing parse_timing(std::string_view text);

/// The keys of `--set` that apply to every benchmark.
const std::vector<Parameter>& measurement_parameters();

/// How cases are measured.
struct Settings {
  Settings() = default;

  /// `changes` may hold measurement_parameters(), "seed", "energy", "counters" and "profile".
  Settings(Timing mode, Params changes);

  Timing timing = Timing::steady;
  Params changed;  ///< What the user set, as each row records it.
  uint64_t seed = 0;
  bool pdl = true;
  bool clusters = true;
  bool energy = false;
  bool counters = false;
  bool profile = false;
  ToleranceOverride tolerance;
  double budget_ms = 15;              ///< For the samples of one implementation.
  double precision = 0.0025;          ///< The relative error at which sampling may stop.
  std::optional<int64_t> iterations;  ///< Timed calls, in place of the budget and the precision.
  bool corner = false;

  // For probes. Each has its own range and steps, which these replace.
  int64_t samples = 5;
  std::optional<int64_t> per_octave;
  std::optional<int64_t> min_bytes;
  std::optional<int64_t> max_bytes;
};

}  // namespace warpgauge
