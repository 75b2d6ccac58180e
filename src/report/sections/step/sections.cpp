#include "report/sections/step/sections.hpp"

#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/step/charts.hpp"
#include "report/sections/step/tables.hpp"
#include "report/sections/step/words.hpp"
#include "report/sections/summary.hpp"

namespace warpgauge::report {
namespace {

void add(Section& section, const std::vector<Paragraph>& paragraphs) {
  section.blocks.insert(section.blocks.end(), paragraphs.begin(), paragraphs.end());
}

void add(Section& section, Table table) {
  if (!table.groups.empty()) section.blocks.emplace_back(std::move(table));
}

/// A page starts with the totals, and a terminal ends with them.
Section step_section(const StepTable& step, int64_t memory_bytes, bool is_page, bool is_alone) {
  Section section{.level = 2, .title = step_title(step.info)};
  if (is_alone) {
    section.subtitle = describe_sizes(step.info) + tr(", ") + describe_setup(step.info);
    add(section, caveats_of(step));
  } else {
    section.title += tr(", ") + describe_sizes(step.info);
  }
  if (!is_page) add(section, parts_table(step));
  add(section, totals_table(step));
  add(section, gaps_of(step));
  if (Facts facts = facts_of(step, memory_bytes); !facts.empty())
    section.blocks.emplace_back(std::move(facts));
  if (!is_page) return section;
  if (Breakdown breakdown = breakdown_of(step); !breakdown.bars.empty())
    section.blocks.emplace_back(std::move(breakdown));
  add(section, parts_table(step));
  return section;
}

Section sweep_section(const StepTables& sweep, int64_t memory_bytes, bool is_page) {
  const StepTable& first = *sweep.front();
  Section section{.level = 2,
                  .title = step_title(first.info),
                  .subtitle = tr("tokens a second") + tr(", ") + describe_setup(first.info)};
  add(section, caveats_of(first));
  add(section, sweep_table(sweep, memory_bytes));
  if (!is_page) {
    if (sweep.size() > 2)
      add(section, {Paragraph{tr("The HTML report has the kernels of every step."), Tone::muted}});
    return section;
  }
  if (Plots plots = step_plots({sweep}); !plots.charts.empty())
    section.blocks.emplace_back(std::move(plots));
  for (size_t i = 1; i + 1 < sweep.size(); ++i) {
    section.blocks.emplace_back(
        Folded{tr("Kernels at {}", describe_sizes(sweep[i]->info)), parts_table(*sweep[i])});
  }
  return section;
}

std::vector<Section> sections_of(const std::vector<StepTable>& steps, int64_t memory_bytes,
                                 bool is_page) {
  std::vector<Section> sections;
  for (const StepTables& sweep : split_into_sweeps(steps)) {
    const bool is_alone = sweep.size() == 1;
    if (!is_alone && is_page) sections.push_back(sweep_section(sweep, memory_bytes, is_page));
    sections.push_back(step_section(*sweep.front(), memory_bytes, is_page, is_alone));
    if (is_alone) continue;
    sections.push_back(step_section(*sweep.back(), memory_bytes, is_page, is_alone));
    if (!is_page) sections.push_back(sweep_section(sweep, memory_bytes, is_page));
  }
  return sections;
}

}  // namespace

std::vector<Section> step_pages(const std::vector<StepTable>& steps, int64_t memory_bytes) {
  return sections_of(steps, memory_bytes, true);
}

std::vector<Section> step_screens(const std::vector<StepTable>& steps, int64_t memory_bytes) {
  return sections_of(steps, memory_bytes, false);
}

std::vector<Highlight> step_highlights(const std::vector<StepTable>& steps) {
  std::vector<Highlight> highlights;
  for (const StepTables& sweep : split_into_sweeps(steps)) {
    const StepTable& step = *sweep.front();
    const Result* row = step.fastest();
    if (row == nullptr) continue;
    const auto time_us = step.time_us(*row);
    highlights.push_back(
        {step_title(step.info), tr("{} tokens/s", number_cell(step.tokens_per_s(time_us)).text),
         join_known({describe_sizes(step.info), describe_setup(step.info),
                     step.is_cut() ? tr("extrapolated") : "", describe_doubts(*row)},
                    tr(", "))});
  }
  return highlights;
}

}  // namespace warpgauge::report
