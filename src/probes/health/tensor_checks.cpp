#include <algorithm>
#include <cmath>
#include <map>

#include "core/format.hpp"
#include "core/text.hpp"
#include "measure/probe_context.hpp"
#include "probes/health/tensor_load.hpp"

namespace warpgauge::health {

void TensorLoad::check_sums() const {
  // Each of the 256 additions to a sum may cut off its last bit.
  constexpr double kTolerance = 0x1p-14;
  std::vector<double> values((kM + kN) * size_t{kK});
  for (int i = 0; i < std::ssize(values); ++i) values[i] = operand_value(i / kK, i % kK);
  for (int i = 0; i < kM * kN; ++i) {
    double expected = 0;
    double scale = 0;
    for (int k = 0; k < kK; ++k) {
      const double term = kRepeats * values[i / kN * kK + k] * values[(kM + i % kN) * kK + k];
      expected += term;
      scale += std::abs(term);
    }
    const float found = reinterpret_cast<const float*>(sums_.data())[i];
    if (std::abs(found - expected) <= kTolerance * scale) continue;
    throw WrongResult(fmt::format("on every SM, sum {} is {:.9g}, not {:.9g}", i, found, expected));
  }
}

uint64_t usual_digest(std::span<const SmReport> reports) {
  std::map<uint64_t, int> counts;
  for (const SmReport& report : reports) ++counts[report.digest];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

void require_digest(std::span<const SmReport> reports, uint64_t digest) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> sms;
  for (const SmReport& report : reports) {
    if (report.digest != digest) sms.push_back(std::to_string(report.sm));
  }
  if (sms.empty()) return;
  const size_t count = sms.size();
  sms.resize(std::min(count, kMostNamed));
  throw WrongResult(fmt::format("silent errors: the sums differ on {} of {} SMs (SM {})", count,
                                reports.size(), join(sms, ", ")));
}

}  // namespace warpgauge::health
