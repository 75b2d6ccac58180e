#include "report/views/compose.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/beside.hpp"
#include "report/sections/case_tables.hpp"
#include "report/sections/probe_sections.hpp"
#include "report/sections/resources.hpp"
#include "report/sections/roofline.hpp"
#include "report/sections/size_plots.hpp"
#include "report/sections/step/sections.hpp"
#include "report/sections/summary.hpp"
#include "report/sections/table_parts.hpp"
#include "report/sections/tables.hpp"
#include "report/sections/tensor_note.hpp"
#include "report/sections/tiers.hpp"
#include "results/anonymous.hpp"
#include "results/check_warnings.hpp"

namespace warpgauge::report {
namespace {

void add_table_section(Document& document, std::string title, Table table) {
  if (!table.groups.empty()) add_part(document, std::move(title), std::move(table));
}

Document begin_document(const ResultSet& results) {
  Document document;
  add_warnings(document, all_warnings(results));
  if (results.runs.empty() && results.results.empty()) {
    document.preface.emplace_back(Paragraph{tr("There are no results.")});
  }
  return document;
}

/// With `in_full`, for a page: also what the one who has just made the run knows already, and no
/// host.
Section card_section(const RunRows& run, bool in_full) {
  Section section{.title = describe_run(run)};
  if (run.info == nullptr) return section;
  const RunInfo& info = *run.info;
  section.subtitle = describe_device(info.device);
  std::string place;
  if (!info.host.empty()) {
    place = in_full ? fmt::format("GPU {}", info.device.index)
                    : tr("GPU {} of {}", info.device.index, info.host);
  }
  Facts facts{{tr("Run"), join_known({info.id, info.started, place}, tr(", "))},
              {tr("Software"), describe_software(info.software)}};
  if (in_full) {
    std::vector<std::string> words = info.command;
    std::ranges::transform(words, words.begin(), shell_word);
    facts.insert(facts.end(), {{"warpgauge", join_known({info.version, info.commit}, tr(", "))},
                               {tr("Command"), join(words, " ")}});
  }
  std::erase_if(facts, [](const Fact& fact) { return fact.text.empty(); });
  if (!facts.empty()) section.blocks.emplace_back(std::move(facts));
  return section;
}

Section summary_section(const RunRows& run, const SkippedRows& skipped) {
  Section section{.level = 2, .title = tr("Summary")};
  const Cell counts = describe_counts(run.rows);
  section.blocks.emplace_back(
      Paragraph{run.rows.empty() ? tr("This run has no results.")
                                 : tr("{}: {}", format_count(run.rows.size(), "row"), counts.text),
                counts.tone});
  std::map<std::string, size_t> rows_by_warning;
  for (const Result* row : run.rows) {
    for (const Note& note : notes_without_throttling(*row)) {
      if (!note.is_warning) continue;
      ++rows_by_warning[note.reason.empty() ? note.text : tr("{} ({})", note.text, note.reason)];
    }
  }
  for (const auto& [warning, rows] : rows_by_warning) {
    section.blocks.emplace_back(
        Paragraph{tr("{} marked: {}", format_count(rows, "row"), warning), Tone::warning});
  }
  if (Paragraph throttled = describe_throttled(run.rows); !throttled.text.empty())
    section.blocks.emplace_back(std::move(throttled));
  section.blocks.insert(section.blocks.end(), skipped.lines().begin(), skipped.lines().end());
  Table peers = peers_table(run);
  if (!peers.groups.empty()) section.blocks.emplace_back(std::move(peers));
  return section;
}

void add_findings(Document& document, const RunRows& run) {
  Facts findings = findings_of(run);
  if (!findings.empty()) add_part(document, tr("Findings"), std::move(findings));
}

/// To the section of the benchmark, which is the last.
void fold_resources(Document& document, const BenchmarkRows& benchmark,
                    RowGroup (*heading)(const Case&)) {
  Table table = Resources(benchmark).left_out(heading);
  if (table.groups.empty()) return;
  document.sections.back().blocks.emplace_back(
      Folded{tr("Registers and occupancy"), std::move(table)});
}

/// The statistics are folded unless they were asked for.
void add_case_table(Document& document, const BenchmarkRows& benchmark, Legend& legend,
                    bool shows_statistics) {
  add_table_section(document, benchmark.name, case_table(benchmark, legend));
  document.sections.back().subtitle = tr(display_of(benchmark.name).table.subtitle);
  fold_resources(document, benchmark, detailed_heading);
  Table statistics = statistics_table(benchmark);
  if (shows_statistics) {
    add_table_section(document, tr("{}: full statistics", benchmark.name), std::move(statistics));
  } else if (!statistics.groups.empty()) {
    document.sections.back().blocks.emplace_back(
        Folded{tr("Full statistics"), std::move(statistics)});
  }
}

/// To a section that has its table.
void add_plots(Section& section, const BenchmarkRows& benchmark, const SustainedRates& sustained) {
  if (auto note = tensor_note(benchmark, sustained))
    section.blocks.emplace(section.blocks.begin() + 1, std::move(*note));
  if (Plots plots = size_plots(benchmark.rows, {}, sustained); !plots.charts.empty())
    section.blocks.emplace(section.blocks.begin(), std::move(plots));
}

void add_measurements(Document& document, const RunRows& run, const Beside& beside,
                      const SkippedRows& skipped, std::vector<Section> probes, bool statistics) {
  const SustainedRates sustained(run.rows);
  Legend legend;
  add_table_section(document, tr("Ceilings"), ceilings_table(run, beside, skipped, legend));
  add_table_section(document, tr("Beside the reference"), beside_table(run, beside));
  std::ranges::move(probes, std::back_inserter(document.sections));
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (benchmark.kind != BenchmarkKind::kernel) continue;
    const size_t own = document.sections.size();
    if (has_case_table(benchmark)) {
      add_case_table(document, benchmark, legend, statistics);
    } else {
      add_table_section(document, benchmark.name, kernel_table(benchmark, skipped, legend));
      if (!has_tiers(benchmark)) fold_resources(document, benchmark, case_heading);
    }
    if (own < document.sections.size()) add_plots(document.sections[own], benchmark, sustained);
    add_table_section(document, tr("{}: a corner of the output", benchmark.name),
                      corners_table(benchmark));
  }
}

void add_roofline(Document& document, const RunRows& run) {
  std::optional<Roofline> roofline = roofline_of(run);
  if (roofline) add_part(document, tr("Roofline"), std::move(*roofline));
}

Section key_section() {
  const Facts key{
      {tr("time"), tr("The median for one call, ± half of its 95% interval.")},
      {tr("% ceiling"),
       tr("The least time that this card's measured ceilings allow, over the time taken.")},
      {tr("% sustained"), tr("The row's rate over what the tensor cores sustain on random data.")},
      {tr("% peak"), tr("The same, against the datasheet.")},
      {tr("FLOP/byte"), tr("The case's operations over the bytes that it must read and write.")},
      {tr("ratio"),
       tr("The best peer's time over ours, on the same case in the same run. Above 1, ours "
          "is faster.")},
      {tr("vs cuBLASLt"), tr("For GEMM, cuBLASLt's time over that of the row.")},
      {tr("vs naive"), tr("For a kernel in tiers, the naive tier's time over that of the row.")},
      {tr("verdict"),
       tr("Ours is faster or slower if the medians differ by 2% and the intervals are "
          "apart, and the same if the intervals rule out 2%. Otherwise it is inconclusive.")},
      {"PyTorch", tr("In each case, the better of torch and torch_compile.")},
      {tr("occupancy"),
       tr("The share of an SM's warps that the kernel's registers, shared memory and block size "
          "allow.")},
      {tr("achieved"), tr("The occupancy that the hardware counters saw.")},
      {tr("energy"),
       tr("The whole card's, for one call. GOP/J are 10^9 operations for each joule of it.")},
  };
  return {.title = tr("How to read the tables"), .blocks = {key}};
}

}  // namespace

Document compose_page(ResultSet results, const Beside& beside) {
  anonymise(results);
  Document document = begin_document(results);
  document.title = tr("warpgauge report");
  const std::vector<RunRows> runs = group_by_run(results);
  std::map<std::string, size_t> runs_by_title;
  for (const RunRows& run : runs) ++runs_by_title[describe_run(run)];
  std::vector<PlacedRun> placed;
  for (const RunRows& run : runs) {
    const SkippedRows skipped(run);
    placed.push_back({&run, document.sections.size()});
    document.sections.push_back(card_section(run, true));
    if (std::string& title = document.sections.back().title; runs_by_title[title] > 1) {
      title = tr("{} (run {})", title, run.id);
    }
    std::ranges::move(step_pages(steps_of(run), run.info ? run.info->device.memory_bytes : 0),
                      std::back_inserter(document.sections));
    document.sections.push_back(summary_section(run, skipped));
    add_table_section(document, tr("Problems"), problems_table(run));
    add_findings(document, run);
    add_roofline(document, run);
    add_measurements(document, run, beside, skipped, probe_pages(run), false);
  }
  std::ranges::move(first_look(placed, beside, document.sections, !all_warnings(results).empty()),
                    std::back_inserter(document.preface));
  if (!results.results.empty()) document.sections.push_back(key_section());
  return document;
}

Document compose_screen(const ResultSet& results, bool statistics, const Beside& beside) {
  Document document = begin_document(results);
  for (const RunRows& run : group_by_run(results)) {
    const SkippedRows skipped(run);
    document.sections.push_back(card_section(run, false));
    add_measurements(document, run, beside, skipped, probe_screens(run), statistics);
    add_findings(document, run);
    document.sections.push_back(summary_section(run, skipped));
  }
  return document;
}

}  // namespace warpgauge::report
