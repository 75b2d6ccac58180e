// A comparison for people: what changed, in falling order of concern.

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/views/compare/changes.hpp"
#include "report/views/compare/outline.hpp"
#include "report/views/compare/steps.hpp"
#include "report/views/compare/tables.hpp"
#include "report/write/writers.hpp"
#include "verdict/run_spread.hpp"

namespace warpgauge::report {
namespace {

constexpr size_t kMostLinesOnScreen = 8;
constexpr size_t kMostBenchmarksNamed = 4;

/// Rows of one kind, and the table that suits them.
struct Part {
  std::string title;
  ChangeList rows;
  Table (*tabulate)(const ChangeList&) = speeds_table;
};

ChangeList rows_where(const Changes& changes, const std::function<bool(const RowChange&)>& wanted) {
  ChangeList rows;
  for (const RowChange& row : changes.rows) {
    if (wanted(row)) rows.push_back(&row);
  }
  return rows;
}

/// The largest change first, or the largest loss if they go both ways. Rows that the host decides
/// are the noisiest, and come last.
ChangeList rows_with(const Changes& changes, Outcome outcome) {
  ChangeList rows =
      rows_where(changes, [&](const RowChange& row) { return row.outcome == outcome; });
  std::ranges::sort(rows, {}, [&](const RowChange* row) {
    return std::tuple(depends_on_host(row->row()),
                      row->time_ratio.value_or(1) * (outcome == Outcome::faster ? 1 : -1), row);
  });
  return rows;
}

/// Those that moved within their spread, or else the rest.
ChangeList inconclusive_rows(const Changes& changes, bool within_spread) {
  ChangeList rows = rows_with(changes, Outcome::inconclusive);
  std::erase_if(rows, [&](const RowChange* row) { return row->within_spread != within_spread; });
  return rows;
}

std::vector<Part> changed_parts(const Changes& changes) {
  const auto has_other_status = [](const RowChange& row) {
    return row.status_changed() && !row.broke;
  };
  const auto fails_as_missing = [](const RowChange& row) {
    return row.is_missing && row.regression && !row.broke;
  };
  return {{tr("Newly failing or no longer measured"), rows_where(changes, &RowChange::broke),
           statuses_table},
          {tr("Missing from B"), rows_where(changes, fails_as_missing), statuses_table},
          {tr("Measured on a busy GPU"), rows_with(changes, Outcome::busy)},
          {tr("Slower"), rows_with(changes, Outcome::slower)},
          {tr("Faster"), rows_with(changes, Outcome::faster)},
          {tr("Other changes of status"), rows_where(changes, has_other_status), statuses_table},
          {tr("Changed findings and facts"), rows_with(changes, Outcome::changed), facts_table},
          {tr("Within the spread between runs"), inconclusive_rows(changes, true)}};
}

/// "op/add (12), op/mul (3) and 2 other benchmarks".
std::string name_benchmarks(const ChangeList& rows) {
  std::map<std::string, size_t> counts;
  for (const RowChange* row : rows) ++counts[row->row().benchmark];
  std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, {}, [&](const auto& entry) {
    return std::pair(rows.size() - entry.second, entry.first);
  });
  sorted.resize(std::min(sorted.size(), kMostBenchmarksNamed));
  std::vector<std::string> parts;
  parts.reserve(sorted.size());
  for (const auto& [name, count] : sorted) {
    parts.push_back(tr("{} ({})", name, count_cell(count).text));
  }
  const size_t others = counts.size() - sorted.size();
  return others == 0
             ? join(parts, tr(", "))
             : tr("{} and {}", join(parts, tr(", ")), format_count(others, "other benchmark"));
}

/// Each benchmark's first row before any second one, so that no long curve hides the rest.
ChangeList sample_of(const ChangeList& rows) {
  std::map<std::string, size_t> seen;
  std::vector<std::pair<size_t, size_t>> turns;
  turns.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) turns.emplace_back(seen[rows[i]->row().benchmark]++, i);
  // Regressions come before all of that.
  std::ranges::sort(
      turns, {}, [&](const auto& turn) { return std::pair(!rows[turn.second]->regression, turn); });
  turns.resize(std::min(turns.size(), kMostLinesOnScreen));
  std::ranges::sort(turns, {}, [](const auto& turn) { return turn.second; });
  ChangeList sample;
  for (const auto& [turn, place] : turns) sample.push_back(rows[place]);
  return sample;
}

Section begin_section(const Part& part) {
  return {
      .title = part.title,
      .subtitle = tr("{}: {}", format_count(part.rows.size(), "row"), name_benchmarks(part.rows))};
}

std::string describe_outcomes(const Changes& changes) {
  const auto counted = [](size_t count, std::string_view what) {
    return fmt::format("{} {}", count_cell(count).text, what);
  };
  std::vector<std::string> speeds;
  for (const Outcome outcome :
       {Outcome::slower, Outcome::faster, Outcome::same, Outcome::inconclusive}) {
    speeds.push_back(counted(changes.count(outcome), tr(name_of(outcome))));
  }
  std::vector<std::string> others;
  const auto add = [&](size_t count, std::string_view what) {
    if (count > 0) others.push_back(counted(count, what));
  };
  add(std::ranges::count_if(changes.rows, &RowChange::status_changed), tr("with another status"));
  add(changes.count(Outcome::changed), tr("with changed facts"));
  add(changes.count(Outcome::busy), tr("on a busy GPU"));
  add(changes.count(Outcome::only_a), tr("only in A"));
  add(changes.count(Outcome::only_b), tr("only in B"));
  const std::string rest = others.empty() ? "" : tr("; ") + join(others, tr(", "));
  return tr("B against A: {}", join(speeds, tr(", ")) + rest);
}

std::string describe_side(const Side& side) {
  const std::vector<RunInfo>& runs = side.results.runs;
  std::vector<std::string> parts = cards_of(side.results);
  if (!runs.empty()) parts.push_back(describe_provenance(runs.front().id));
  parts.push_back(runs.size() == 1 ? runs.front().started : format_count(runs.size(), "run"));
  parts.push_back(format_count(side.results.results.size(), "row"));
  return tr("{} ({})", side.name, join_known(parts, tr(", ")));
}

Document begin_document(const Changes& changes) {
  Document document{.title = tr("warpgauge comparison")};
  document.preface.emplace_back(Paragraph{describe_outcomes(changes), Tone::strong});
  if (changes.is_gate_worth_telling()) {
    document.preface.emplace_back(
        Paragraph{describe_gate(changes), changes.gate == Gate::passed ? Tone::good : Tone::bad});
  }
  add_warnings(document, warnings_of(changes));
  Facts facts{{"A", describe_side(*changes.a)}, {"B", describe_side(*changes.b)}};
  if (const auto& only = changes.rules.benchmarks; !only.empty())
    facts.push_back({tr("only"), join({only.begin(), only.end()}, tr(", "))});
  document.preface.emplace_back(std::move(facts));
  if (Table headlines = headlines_table(changes); !headlines.groups.empty())
    document.sections.push_back(
        {.title = tr("Headline figures"), .blocks = {std::move(headlines)}, .is_narrow = true});
  if (Table groups = groups_table(means_by_group(changes)); !groups.groups.empty()) {
    document.sections.push_back({.title = tr("Groups"),
                                 .subtitle = tr("the geometric mean of A's time over B's"),
                                 .blocks = {std::move(groups)},
                                 .is_narrow = true});
  }
  return document;
}

Section differences_section(const Changes& changes) {
  Section section{.title = tr("Card, software and clocks")};
  if (const std::vector<Difference> differences = find_differences(changes); differences.empty()) {
    section.blocks.emplace_back(Paragraph{tr("No difference is recorded."), Tone::muted});
  } else {
    section.blocks.emplace_back(differences_table(differences));
  }
  return section;
}

/// With no blocks if every row is matched.
Section unmatched_section(const Changes& changes) {
  Section section{.title = tr("Unmatched")};
  bool settings_differ = false;
  for (const auto& [outcome, side] : {std::pair{Outcome::only_a, "A"}, {Outcome::only_b, "B"}}) {
    std::map<std::string, ChangeList> by_obstacle;
    for (const RowChange* row : rows_with(changes, outcome)) {
      by_obstacle[row->match.obstacle].push_back(row);
    }
    settings_differ = settings_differ || by_obstacle.contains(kSettingsDiffer);
    for (const auto& [obstacle, rows] : by_obstacle) {
      std::string which = tr("{} only in {}", format_count(rows.size(), "row"), side);
      if (!obstacle.empty()) which = tr("{}, as {}", which, tr(obstacle));
      section.blocks.emplace_back(Paragraph{tr("{}: {}", which, name_benchmarks(rows)),
                                            obstacle.empty() ? Tone::plain : Tone::warning});
    }
  }
  if (settings_differ && !changes.rules.across_settings) {
    section.blocks.emplace_back(
        Paragraph{tr("--across-settings compares rows whose settings differ."), Tone::muted});
  }
  return section;
}

void add_folded(Section& section, const Part& part) {
  if (part.rows.empty()) return;
  section.blocks.emplace_back(Folded{
      tr("{}: {}", part.title, format_count(part.rows.size(), "row")), part.tabulate(part.rows)});
}

void add_unless_empty(Document& document, Section section) {
  if (!section.blocks.empty()) document.sections.push_back(std::move(section));
}

void add_curves(Document& document, const Changes& changes) {
  std::vector<Section> curves = curve_sections(changes);
  if (curves.empty()) return;
  document.sections.push_back({.title = tr("Curves")});
  std::ranges::move(curves, std::back_inserter(document.sections));
}

Section key_section(const CompareRules& rules) {
  const std::string effect = format_percentage(rules.minimum_effect);
  const Facts key{
      {tr("A, B"), tr("The median of each side's samples, ± half of its 95% interval.")},
      {tr("time"), tr("How much more time B takes than A. For a rate, the time of the same work.")},
      {tr("speed-up"),
       tr("A's time over B's. Above 1, B is faster. In the mean of a group, each benchmark counts "
          "once.")},
      {tr("slower, faster"),
       tr("The medians differ by {}, and by more than the row may move between runs.", effect)},
      {tr("same"), tr("The intervals rule out a difference of {}.", effect)},
      {tr("inconclusive"),
       tr("The samples are too few or too scattered to call the row the same, or it moved no "
          "further than it may between two runs of one build.")},
  };
  return {.title = tr("How to read the tables"), .blocks = {key}};
}

}  // namespace

Document compose_changes_page(const Changes& changes) {
  Document document = begin_document(changes);
  std::ranges::move(compared_steps(changes, true), std::back_inserter(document.sections));
  document.sections.push_back(differences_section(changes));
  for (const Part& part : changed_parts(changes)) {
    // What needs attention comes before the curves, and the rest after them.
    if (part.title == tr("Faster")) add_curves(document, changes);
    if (part.rows.empty()) continue;
    document.sections.push_back(begin_section(part));
    document.sections.back().blocks.emplace_back(part.tabulate(part.rows));
  }
  Section unmatched = unmatched_section(changes);
  add_folded(unmatched, {tr("Only in A"), rows_with(changes, Outcome::only_a), statuses_table});
  add_folded(unmatched, {tr("Only in B"), rows_with(changes, Outcome::only_b), statuses_table});
  add_unless_empty(document, std::move(unmatched));

  Section matched{.title = tr("Matched")};
  add_folded(matched, {tr("Inconclusive"), inconclusive_rows(changes, false)});
  add_folded(matched, {tr("Same"), rows_with(changes, Outcome::same)});
  add_folded(matched, {tr("Unchanged findings and facts"), rows_with(changes, Outcome::unchanged)});
  add_folded(matched,
             {tr("Not measured"), rows_with(changes, Outcome::not_measured), statuses_table});
  Table benchmarks = benchmarks_table(changes);
  if (!benchmarks.groups.empty()) matched.blocks.emplace_back(std::move(benchmarks));
  add_unless_empty(document, std::move(matched));
  document.sections.push_back(key_section(changes.rules));
  document.has_links_to_sections = true;
  return document;
}

Document compose_changes_screen(const Changes& changes) {
  Document document = begin_document(changes);
  std::ranges::move(compared_steps(changes, false), std::back_inserter(document.sections));
  for (const Part& part : changed_parts(changes)) {
    if (part.rows.empty()) continue;
    Section section = begin_section(part);
    const ChangeList sample = sample_of(part.rows);
    Table table = part.tabulate(sample);
    if (part.tabulate == speeds_table) move_case_to_end(table);
    section.blocks.emplace_back(std::move(table));
    if (sample.size() < part.rows.size()) {
      section.blocks.emplace_back(
          Paragraph{tr("and {}, which -o compare.html lists",
                       format_count(part.rows.size() - sample.size(), "more row")),
                    Tone::muted});
    }
    document.sections.push_back(std::move(section));
  }
  add_unless_empty(document, unmatched_section(changes));
  document.sections.push_back(differences_section(changes));
  return document;
}

std::string render_changes(const Changes& changes, ReportFormat format) {
  if (format == ReportFormat::csv) return write_changes_csv(changes);
  if (format == ReportFormat::json) return write_changes_json(changes);
  return render_document(compose_changes_page(changes), format);
}

std::string render_changes_terminal(const Changes& changes, bool colour) {
  return write_terminal(compose_changes_screen(changes), colour);
}

}  // namespace warpgauge::report
