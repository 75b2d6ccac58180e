#include "report/views/compare/steps.hpp"

#include <algorithm>
#include <tuple>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/step/charts.hpp"
#include "report/sections/step/words.hpp"
#include "report/sections/table_parts.hpp"
#include "report/views/compare/outline.hpp"

namespace warpgauge::report {
namespace {

/// A config.json takes its folder's name, so two models may have one name.
const StepTable* find_step(const std::vector<StepTable>& steps, const StepInfo& info) {
  const auto identity = [](const StepInfo& step) {
    return std::tuple(key_of(step), step.layers, step.weight_bytes, step.cache_bytes);
  };
  const auto found = std::ranges::find(steps, identity(info),
                                       [&](const StepTable& step) { return identity(step.info); });
  return found == steps.end() ? nullptr : &*found;
}

std::vector<StepTable> latest_steps(const ResultSet& results) {
  std::vector<StepTable> all;
  for (const RunRows& run : group_by_run(results)) {
    for (StepTable& step : steps_of(run)) {
      std::erase_if(all,
                    [&](const StepTable& old) { return key_of(old.info) == key_of(step.info); });
      all.push_back(std::move(step));
    }
  }
  std::ranges::sort(all, {}, [](const StepTable& step) { return key_of(step.info); });
  return all;
}

Cell speedup_cell(std::optional<double> a_us, std::optional<double> b_us) {
  return a_us && b_us ? ratio_cell(*a_us / *b_us) : Cell{};
}

Table totals_of(const StepTables& a, const StepTables& b) {
  using enum ColumnKind;
  Table table{.columns = {{tr("tokens/s")},
                          {"A", number},
                          {"B", number},
                          {tr("speed-up"), number},
                          {tr("sum of ours in {}", "A"), number},
                          {tr("sum of ours in {}", "B"), number},
                          {tr("notes")}}};
  const auto best_us = [](const StepTable& step) {
    const Result* row = step.fastest();
    return row == nullptr ? std::nullopt : step.time_us(*row);
  };
  RowGroup& group = table.groups.emplace_back();
  for (size_t i = 0; i < b.size(); ++i) {
    const auto rate = [&](std::optional<double> time_us) {
      return number_cell(b[i]->tokens_per_s(time_us));
    };
    std::vector<std::string> gaps;
    for (const auto& [side, step] : {std::pair{"A", a[i]}, {"B", b[i]}}) {
      if (const std::string text = brief_gaps_of(*step, 0).text; !text.empty())
        gaps.push_back(tr("{} in {}", text, side));
    }
    group.rows.push_back({{{describe_sizes(b[i]->info)},
                           rate(best_us(*a[i])),
                           rate(best_us(*b[i])),
                           speedup_cell(best_us(*a[i]), best_us(*b[i])),
                           rate(a[i]->sum_us()),
                           rate(b[i]->sum_us()),
                           {.text = join_known(gaps, tr("; ")),
                            .tone = gaps.empty() ? Tone::plain : Tone::warning}}});
  }
  drop_empty_columns(table);
  explain(table, tr("speed-up"), tr("of the whole step, as the fastest of ours ran it"));
  return table;
}

Table kernels_of(const StepTable& a, const StepTable& b) {
  using enum ColumnKind;
  Table table{.columns = {{tr("kernel")},
                          {tr("calls"), number},
                          {"A", number},
                          {"B", number},
                          {tr("speed-up"), number}}};
  const auto call_us = [](const StepPart& part) {
    return part.ours == nullptr ? std::nullopt : part.ours->find_metric(metric::kTime);
  };
  RowGroup& group = table.groups.emplace_back();
  for (const StepPart& part : b.parts) {
    const auto before = std::ranges::find_if(a.parts, [&](const StepPart& other) {
      return other.use.part == part.use.part && other.params == part.params;
    });
    const auto a_us = before == a.parts.end() ? std::nullopt : call_us(*before);
    group.rows.push_back({{{part_label(part)},
                           part.use.calls > 0 ? count_cell(part.use.calls) : Cell{},
                           time_cell(a_us),
                           time_cell(call_us(part)),
                           speedup_cell(a_us, call_us(part))}});
  }
  drop_empty_columns(table);
  return table;
}

void add_details(Section& section, const StepTables& a, const StepTables& b,
                 const std::vector<std::string>& names) {
  if (Plots plots = step_plots({a, b}, names); !plots.charts.empty())
    section.blocks.emplace_back(std::move(plots));
  for (size_t side = 0; side < names.size(); ++side) {
    Breakdown breakdown = breakdown_of(*(side == 0 ? a : b).front());
    breakdown.subject = names[side] + tr("; ") + breakdown.subject;
    if (!breakdown.bars.empty()) section.blocks.emplace_back(std::move(breakdown));
  }
  for (size_t i = 0; i < b.size(); ++i) {
    section.blocks.emplace_back(
        Folded{tr("Kernels at {}", describe_sizes(b[i]->info)), kernels_of(*a[i], *b[i])});
  }
}

}  // namespace

std::vector<Section> compared_steps(const Changes& changes, bool is_page) {
  const std::vector<StepTable> of_a = latest_steps(changes.a->results);
  std::vector<StepTable> of_b = latest_steps(changes.b->results);
  const auto& only = changes.rules.benchmarks;
  std::erase_if(of_b, [&](const StepTable& step) {
    const bool is_selected =
        only.empty() || (!step.whole.empty() && only.contains(step.whole.front()->benchmark));
    return !is_selected || find_step(of_a, step.info) == nullptr;
  });
  std::vector<Section> sections;
  for (const StepTables& b : split_into_sweeps(of_b)) {
    StepTables a;
    for (const StepTable* step : b) a.push_back(find_step(of_a, step->info));
    Section section{.title = step_title(b.front()->info),
                    .subtitle = describe_setup(b.front()->info)};
    for (const Paragraph& caveat : caveats_of(*b.front())) section.blocks.emplace_back(caveat);
    section.blocks.emplace_back(totals_of(a, b));
    if (is_page) add_details(section, a, b, side_names(changes));
    sections.push_back(std::move(section));
  }
  return sections;
}

}  // namespace warpgauge::report
