#pragma once

// How far a row may move between two runs of one build on one card. The samples of one run do not
// show that: the next process gets other pages and cores, and autotunes its kernels again.
// docs/compare.md gives the reason for each allowance.

#include <span>
#include <string_view>

#include "core/result.hpp"
#include "core/statistics.hpp"

namespace warpgauge::report {

/// Scatter within a run never excuses a larger change than this.
constexpr double kMostScatter = 0.25;

/// With this many runs on each side, their own spread may lower the usual one.
constexpr size_t kRunsToKnowSpread = 5;

bool is_time(std::string_view metric);

/// A time or a rate, which can be better or worse. An index or a size cannot.
bool is_speed(std::string_view metric);

/// Copies between host and card, and launches that the GPU fetches from the host one by one.
bool depends_on_host(const Result& row);

/// The slower run's time over the faster one's, less 1, that all rows of this kind can show at
/// once. It is 0 for those that repeat within the minimum effect.
double usual_spread(const Result& row);

/// Likewise, what some rows of a peer show when it autotunes again. 0 if it does not autotune.
double tuning_spread(const Result& row);

/// What a very few of them show. It is at least tuning_spread().
double rare_tuning_spread(const Result& row);

/// As estimate(), but from four values on, no single one sets an end of the interval.
Estimate robust_estimate(std::span<const double> values);

}  // namespace warpgauge::report
