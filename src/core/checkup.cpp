#include "core/checkup.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace warpgauge::health {
namespace {

constexpr std::array kGradeNames{"absent", "pass", "warn", "untested", "fail"};

}  // namespace

std::string to_string(Grade grade) { return kGradeNames.at(static_cast<size_t>(grade)); }

Grade parse_grade(std::string_view text) {
  const auto* name = std::ranges::find(kGradeNames, text);
  if (name != kGradeNames.end()) return static_cast<Grade>(name - kGradeNames.begin());
  throw usage_error(unknown_name("verdict", text, {kGradeNames.begin(), kGradeNames.end()}));
}

Grade Checkup::grade() const {
  if (findings.empty()) return Grade::untested;
  return std::ranges::max_element(findings, {}, &Finding::grade)->grade;
}

}  // namespace warpgauge::health
