#include "results/check_warnings.hpp"

#include "core/checkup.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

constexpr std::string_view kOpening = "the health check of run ";
constexpr std::string_view kJudged = " gave the verdict ";
constexpr std::string_view kUnjudged = " left no verdict";

}  // namespace

std::unordered_map<std::string, CheckWarning> check_warnings(const ResultSet& results) {
  std::unordered_map<std::string, CheckWarning> checks;
  for (std::string_view text : results.warnings) {
    if (!is_check_warning(text)) continue;
    text.remove_prefix(kOpening.size());
    if (const size_t end = text.find(kJudged); end != std::string_view::npos) {
      const std::string_view rest = text.substr(end + kJudged.size());
      const std::string_view verdict = rest.substr(0, rest.find(':'));
      const std::string_view evidence = rest.substr(std::min(verdict.size() + 2, rest.size()));
      checks.try_emplace(std::string(text.substr(0, end)),
                         CheckWarning{std::string(verdict), std::string(evidence)});
    } else if (text.ends_with(kUnjudged)) {
      text.remove_suffix(kUnjudged.size());
      checks.try_emplace(std::string(text), CheckWarning{kNoVerdict});
    }
  }
  for (const RunInfo& run : results.runs) {
    if (run.failed_check) checks[run.id].verdict = to_string(health::Grade::fail);
  }
  return checks;
}

bool is_check_warning(std::string_view warning) { return warning.starts_with(kOpening); }

void add_check_warning(const CheckWarning& check, RunInfo& run,
                       std::vector<std::string>& warnings) {
  const std::string verdict = to_lower(check.verdict);
  if (verdict == kNoVerdict)
    return warnings.push_back(fmt::format("{}{}{}", kOpening, run.id, kUnjudged));
  const health::Grade grade = health::parse_grade(verdict);
  if (grade == health::Grade::pass) return;
  if (grade == health::Grade::fail) run.failed_check = true;
  warnings.push_back(
      fmt::format("{}{}{}{}: {}", kOpening, run.id, kJudged, verdict, check.evidence));
}

}  // namespace warpgauge::report
