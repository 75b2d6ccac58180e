#pragma once

// Rows that time the host as much as the GPU. Their samples agree within one process, yet the next
// process gets other pages and cores, and shares PCIe and host memory with other work.

#include <span>

#include "core/result.hpp"

namespace warpgauge::report {

/// The least change in time that such a row has to show. Processes of one build differ by up to
/// 30%, and a link that loses half its lanes or one generation doubles the time.
constexpr double kHostEffect = 0.5;

/// With this many runs on each side, their own spread may lower that.
constexpr size_t kRunsToKnowSpread = 5;

/// Copies between host and card, and launches that the GPU fetches from the host one by one.
bool depends_on_host(const Result& row);

/// The change that the host alone may cause, as a fraction, given the median of each run.
double host_effect(std::span<const double> medians_a, std::span<const double> medians_b);

}  // namespace warpgauge::report
