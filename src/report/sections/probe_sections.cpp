#include "report/sections/probe_sections.hpp"

#include <algorithm>
#include <utility>

#include "core/format.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/curves.hpp"
#include "report/sections/pair_matrix.hpp"
#include "report/sections/probe_tables.hpp"

namespace warpgauge::report {
namespace {

/// The probes of a run share these lines of a terminal, but each may have a short table.
constexpr size_t kScreenLines = 300;
constexpr size_t kShortTable = 12;

bool is_probe(const BenchmarkRows& benchmark) { return benchmark.kind == BenchmarkKind::probe; }

bool reads_as_list(const Rows& rows) {
  constexpr size_t kMostColumns = 7;
  if (rows.size() != 1) return false;
  const Result& row = *rows.front();
  return row.primary.empty() || row.params.empty() || row.metrics.size() > kMostColumns;
}

/// The sentence, with the series that it comes from and the warnings among `notes`.
std::string describe_finding(const ProbeRows& probe, const Result& row,
                             const std::vector<Note>& notes) {
  const std::string remarks =
      join_known({describe_params(probe.own_params(row)), describe_warnings(notes)}, tr("; "));
  const std::string finding = tr_recorded(row.finding);
  return remarks.empty() ? finding : fmt::format("{} [{}]", finding, remarks);
}

Table reasons_table(RowGroup reasons) {
  return {.columns = {{""}}, .groups = {std::move(reasons)}};
}

Section figures_section(const std::string& name, const ProbeRows& probe, const Rows& plain) {
  Section section{.level = 2,
                  .title = name,
                  .subtitle = probe.describe_shared(),
                  .warning = probe.shared_warnings()};
  for (Chart& chart : charts_of(probe)) section.blocks.emplace_back(std::move(chart));
  if (reads_as_list(plain)) {
    section.blocks.emplace_back(figures_list(probe, *plain.front()));
  } else if (std::optional<Table> matrix = pair_matrix(plain)) {
    section.blocks.emplace_back(std::move(*matrix));
    section.blocks.emplace_back(
        Folded{format_count(plain.size(), "pair"), figures_table(probe, plain)});
  } else if (!plain.empty()) {
    section.blocks.emplace_back(figures_table(probe, plain));
  }
  return section;
}

Section page_section(const BenchmarkRows& benchmark) {
  const ProbeRows probe(benchmark);
  Section section = figures_section(benchmark.name, probe, probe.plain());
  if (reads_as_list(probe.plain())) {
    std::get<Facts>(section.blocks.back())
        .push_back({tr("repeat"), repeat_command(*probe.plain()[0])});
  }
  for (const Result* row : probe.findings()) {
    section.blocks.emplace_back(Paragraph{describe_finding(probe, *row, probe.own_notes(*row))});
  }
  const Rows& failed = probe.without_figures();
  if (failed.empty()) return section;
  const RowGroup reasons = main_reasons(probe, failed);
  section.blocks.emplace_back(reasons_table(reasons));
  if (reasons.rows.size() < failed.size()) {
    section.blocks.emplace_back(Folded{tr("{} without figures", format_count(failed.size(), "row")),
                                       reasons_table(each_reason(probe, failed))});
  }
  return section;
}

Section screen_section(const BenchmarkRows& benchmark, size_t most_rows) {
  const ProbeRows probe(benchmark);
  Rows shown = probe.plain();
  // The last line goes to saying what is left out.
  if (shown.size() > most_rows && !pair_matrix(shown)) shown.resize(most_rows - 1);
  Section section = figures_section(benchmark.name, probe, shown);
  if (const size_t rest = probe.plain().size() - shown.size(); rest > 0) {
    section.blocks.emplace_back(
        Paragraph{fmt::format("… and {} in the report; run this probe alone to print them all",
                              format_count(rest, "more row")),
                  Tone::muted});
  }
  if (!probe.without_figures().empty()) {
    section.blocks.emplace_back(reasons_table(main_reasons(probe, probe.without_figures())));
  }
  return section;
}

}  // namespace

std::vector<Section> probe_pages(const RunRows& run) {
  std::vector<Section> sections;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (is_probe(benchmark)) sections.push_back(page_section(benchmark));
  }
  return sections;
}

std::vector<Section> probe_screens(const RunRows& run) {
  const size_t probes = std::ranges::count_if(run.benchmarks, is_probe);
  const size_t most_rows =
      probes > 1 ? std::max(kShortTable, kScreenLines / probes) : run.rows.size();
  std::vector<Section> sections;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (is_probe(benchmark)) sections.push_back(screen_section(benchmark, most_rows));
  }
  std::erase_if(sections, [](const Section& section) { return section.blocks.empty(); });
  return sections;
}

Facts findings_of(const RunRows& run) {
  Facts findings;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (!is_probe(benchmark)) continue;
    const ProbeRows probe(benchmark);
    for (const Result* row : probe.findings()) {
      findings.push_back({benchmark.name, describe_finding(probe, *row, notes_of(*row))});
    }
  }
  return findings;
}

}  // namespace warpgauge::report
