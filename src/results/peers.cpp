#include "results/peers.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge::report {
namespace {

/// 0 for a row that has no time fit to compare.
double checked_time_us(const Result& row) {
  const bool timed = row.status == Status::ok && row.primary == metric::kTime;
  const double time_us = timed ? row.find_metric(metric::kTime).value_or(0) : 0;
  return std::isfinite(time_us) && time_us > 0 ? time_us : 0;
}

}  // namespace

const Result* fastest_row(const Case& among, const RowFilter& admits) {
  const Result* fastest = nullptr;
  for (const Result* row : among.rows) {
    const double time_us = checked_time_us(*row);
    if (time_us == 0 || !admits(*row)) continue;
    if (fastest == nullptr || time_us < checked_time_us(*fastest)) fastest = row;
  }
  return fastest;
}

std::optional<Comparison> compare_rows(const Result& row, const Result* peer) {
  const double time_us = checked_time_us(row);
  if (peer == nullptr || time_us == 0) return std::nullopt;
  const double ratio = checked_time_us(*peer) / time_us;
  if (!std::isnormal(ratio)) return std::nullopt;
  return Comparison{peer, ratio, compare_times(row.samples, peer->samples)};
}

std::optional<Comparison> compare_with_peer(const Result& row, const Result* peer) {
  return is_peer(row) ? std::nullopt : compare_rows(row, peer);
}

std::optional<Comparison> compare_with_best(const Result& row, const Case& among,
                                            const Result* best_peer) {
  if (!is_users_function(row)) return compare_with_peer(row, best_peer);
  return compare_rows(
      row, fastest_row(among, [&](const Result& each) { return each.impl != row.impl; }));
}

Comparisons compare_with_best_peers(const std::vector<RunRows>& runs) {
  Comparisons comparisons;
  for (const RunRows& run : runs) {
    for (const BenchmarkRows& benchmark : run.benchmarks) {
      for (const Case& each : benchmark.cases) {
        const Result* peer = fastest_row(each, is_peer);
        for (const Result* row : each.rows) {
          if (const auto found = compare_with_best(*row, each, peer))
            comparisons.emplace(row, *found);
        }
      }
    }
  }
  return comparisons;
}

std::optional<Standing> standing_of_operators(const std::vector<const RunRows*>& runs) {
  const auto counts = [](const Result& row) {
    return is_operator(row) && row.role == ImplRole::ours;
  };
  std::vector<double> ratios;
  for (const RunRows* run : runs) {
    for (const BenchmarkRows& benchmark : run->benchmarks) {
      for (const Case& each : benchmark.cases) {
        const Result* ours = fastest_row(each, counts);
        if (ours == nullptr) continue;
        if (const auto found = compare_rows(*ours, fastest_row(each, is_peer)))
          ratios.push_back(found->ratio);
      }
    }
  }
  if (ratios.empty()) return std::nullopt;
  double log_sum = 0;
  for (const double ratio : ratios) log_sum += std::log(ratio);
  return Standing{ratios.size(), std::exp(log_sum / static_cast<double>(ratios.size())),
                  std::ranges::min(ratios)};
}

}  // namespace warpgauge::report
