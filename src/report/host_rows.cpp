#include "report/host_rows.hpp"

#include <algorithm>

namespace warpgauge::report {
namespace {

double spread(std::span<const double> medians) {
  const auto [least, greatest] = std::ranges::minmax(medians);
  return least > 0 ? (greatest / least) - 1 : kHostEffect;
}

}  // namespace

bool depends_on_host(const Result& row) {
  if (row.benchmark == "transfer/host_copy") return true;
  const Value* method = row.params.find("method");
  return row.benchmark == "transfer/launch" && method != nullptr &&
         to_string(*method).starts_with("stream");
}

double host_effect(std::span<const double> medians_a, std::span<const double> medians_b) {
  if (std::min(medians_a.size(), medians_b.size()) < kRunsToKnowSpread) return kHostEffect;
  return std::min(kHostEffect, spread(medians_a) + spread(medians_b));
}

}  // namespace warpgauge::report
