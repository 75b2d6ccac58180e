#pragma once

// When to stop taking samples, and what a row says about them.

#include <span>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "measure/spec/settings.hpp"
#include "measure/timing/timer.hpp"

namespace warpgauge {

/// To six digits, which are finer than the events and the clocks that figures come from.
double tidy(double value);

std::vector<double> times_of(std::span<const Sample> samples);

/// Whether rounds may stop, given each implementation's times: when every median is as precise as
/// asked, or when the budget of them all is spent.
bool have_enough(std::span<const std::vector<double>> times_us, double elapsed_ms,
                 const Settings& settings);

/// Writes the times, rates, clock and throttling into `row`. Its samples are of `primary`.
void summarise(std::span<const Sample> samples, const Cost& cost, const std::string& primary,
               Result& row);

}  // namespace warpgauge
