#include "report/sections/tensor_note.hpp"

#include <map>
#include <set>

#include "core/ceiling_rows.hpp"
#include "core/text.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"

namespace warpgauge::report {

std::optional<Paragraph> tensor_note(const BenchmarkRows& benchmark, const SustainedRates& rates) {
  std::map<std::string, const Result*> fastest;
  for (const Result* row : benchmark.rows) {
    const std::string unit = row->status == Status::ok ? rates.unit_bounding(*row) : "";
    if (unit.empty()) continue;
    const Result*& best = fastest.try_emplace(unit, row).first->second;
    if (operation_rate(*row) > operation_rate(*best)) best = row;
  }
  if (fastest.empty()) return std::nullopt;
  std::vector<std::string> sentences{
      tr("The tensor ceiling is measured on zeros, which draw less power than real data.")};
  std::set<std::string> missing;
  for (const auto& [unit, row] : fastest) {
    if (const Result* sustained = rates.of_unit(unit)) {
      sentences.push_back(tr(
          "On random {} this card sustains {} ({}), and the fastest row here reaches {} of that.",
          unit.substr(kTensorPrefix.size()),
          format_rate(sustained->primary, operation_rate(*sustained).value_or(0)),
          sustained->benchmark, percent_cell(rates.percent_for(*row)).text));
    } else if (const auto name = benchmark_sustaining(unit)) {
      missing.insert(*name);
    }
  }
  if (!missing.empty()) {
    sentences.push_back(tr("Add {} to the run to see what the card sustains.",
                           join({missing.begin(), missing.end()}, tr(", "))));
  }
  return Paragraph{join(sentences, " "), Tone::muted};
}

}  // namespace warpgauge::report
