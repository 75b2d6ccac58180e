#include "report/sources.hpp"

#include "core/format.hpp"
#include "core/json.hpp"
#include "core/results_file.hpp"
#include "report/csv_reader.hpp"
#include "report/health/verdicts.hpp"
#include "report/references.hpp"

namespace warpgauge {
namespace {

/// The readings of a card that failed its check can all be `ok`.
void note_verdict(const Json& row, ResultSet& into) {
  if (row.value("type", Json()) != "check") return;
  const auto [grade, why] = health::read_verdict(row);
  if (grade == health::Grade::pass) return;
  if (grade == health::Grade::fail && !into.runs.empty()) into.runs.back().failed_check = true;
  into.warnings.push_back(fmt::format("the health check of run {} gave the verdict {}: {}",
                                      into.runs.empty() ? "" : into.runs.back().id,
                                      to_string(grade), why));
}

}  // namespace

void load_files(const std::filesystem::path& path, ResultSet& into) {
  read_results(path, into, [&](const Json& row) { note_verdict(row, into); });
}

void load_results(const std::string& source, ResultSet& into) {
  std::error_code ignored;
  if (!is_reference(source) || std::filesystem::exists(source, ignored))
    return is_csv(source) ? read_csv(source, into) : load_files(source, into);
  const ResultSet& reference = reference_named(source);
  into.runs.insert(into.runs.end(), reference.runs.begin(), reference.runs.end());
  into.results.insert(into.results.end(), reference.results.begin(), reference.results.end());
}

}  // namespace warpgauge
