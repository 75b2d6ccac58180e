#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "report/write/screen.hpp"
#include "report/write/text_plot.hpp"
#include "report/write/writers.hpp"

namespace warpgauge::report {
namespace {

constexpr size_t kIndent = 2;
constexpr size_t kGap = 2;

/// The SGR parameters of each Tone.
constexpr std::array<std::string_view, 6> kToneStyles{"", "2", "1", "32", "33", "1;31"};
constexpr std::string_view kHeadingStyle = "1";
constexpr std::string_view kGroupStyle = "36";

std::string_view style_of(Tone tone) { return kToneStyles.at(static_cast<size_t>(tone)); }

using Widths = std::vector<size_t>;

/// A table this short takes about the lines of a plot, and is exact.
bool reads_as_table(const Chart& chart) {
  constexpr size_t kMostRows = 12;
  return chart.pivot.groups.front().rows.size() <= kMostRows;
}

/// Tables with the same columns share their widths, so that figures line up down the screen.
class Layout {
 public:
  void measure(const std::vector<Block>& blocks) {
    for (const Block& block : blocks) {
      if (const auto* table = std::get_if<Table>(&block)) measure(*table);
      const auto* chart = std::get_if<Chart>(&block);
      if (chart != nullptr && reads_as_table(*chart)) measure(chart->pivot);
    }
  }

  [[nodiscard]] const Widths& widths(const Table& table) const { return widths_.at(key(table)); }

 private:
  static std::string key(const Table& table) {
    std::string titles;
    for (const Column& column : table.columns) titles += column.title + "\n";
    return titles;
  }

  void measure(const Table& table) {
    Widths& widths = widths_[key(table)];
    widths.resize(table.columns.size());
    const auto fit = [&](size_t i, const std::string& text) {
      widths[i] = std::max(widths[i], width_of(text));
    };
    for (size_t i = 0; i < widths.size(); ++i) fit(i, table.columns[i].title);
    for (const RowGroup& group : table.groups) {
      for (const Row& row : group.rows) {
        for (size_t i = 0; i < row.cells.size(); ++i) fit(i, row.cells[i].text);
      }
    }
  }

  std::map<std::string, Widths> widths_;
};

void write_heading(Screen& screen, size_t indent, const std::string& title, std::string_view style,
                   const std::string& subtitle, const std::string& warning = {}) {
  screen.write(indent, title, style);
  screen.write(screen.column() + kGap, warning, style_of(Tone::warning));
  const size_t start = title.empty() ? indent : screen.column() + kGap;
  screen.wrap(start, start, subtitle, style_of(Tone::muted));
  screen.end_line();
}

void write_row(Screen& screen, size_t indent, const Table& table, const Widths& widths,
               const Row& row) {
  size_t start = indent;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    const Cell& cell = row.cells[i];
    const ColumnKind kind = table.columns[i].kind;
    if (kind == ColumnKind::interval) start -= kGap - 1;
    const bool at_right = kind == ColumnKind::number || kind == ColumnKind::meter;
    if (kind == ColumnKind::code) {
      screen.clip(start, cell.text, style_of(cell.tone));
    } else {
      screen.write(start + (at_right ? widths[i] - width_of(cell.text) : 0), cell.text,
                   style_of(cell.tone));
    }
    start += widths[i] + kGap;
  }
  screen.wrap(start, start, row.remark.text, style_of(row.remark.tone));
  screen.end_line();
}

void write_footnotes(Screen& screen, const std::vector<Footnote>& footnotes) {
  for (const Footnote& footnote : footnotes) {
    const std::string text = footnote.mark + ": " + footnote.text;
    if (screen.column() > 0 && screen.column() + kGap + 1 + width_of(text) > kLineWidth) {
      screen.end_line();
    }
    const size_t start = screen.column() == 0 ? kIndent : screen.column() + kGap + 1;
    screen.wrap(start, 2 * kIndent, text, style_of(footnote.tone));
  }
  if (!footnotes.empty()) screen.end_line();
}

void write_table(Screen& screen, const Table& table, const Widths& widths) {
  const bool titled =
      std::ranges::any_of(table.groups, [](const RowGroup& group) { return !group.title.empty(); });
  const size_t indent = titled ? 2 * kIndent : kIndent;
  if (table.columns.size() > 1) {
    Row titles;
    for (const Column& column : table.columns) {
      titles.cells.push_back({.text = column.title, .tone = Tone::muted});
    }
    write_row(screen, indent, table, widths, titles);
  }
  for (const RowGroup& group : table.groups) {
    if (!group.title.empty() || !group.subtitle.empty()) {
      write_heading(screen, kIndent, group.title, kGroupStyle, group.subtitle);
    }
    for (const Row& row : group.rows) write_row(screen, indent, table, widths, row);
  }
  write_footnotes(screen, table.footnotes);
}

/// Many short facts stand in several columns.
void write_facts(Screen& screen, const Facts& facts) {
  constexpr size_t kMostInOneColumn = 8;
  constexpr size_t kWidestFigure = 16;
  size_t label_width = 0;
  size_t text_width = 0;
  for (const Fact& fact : facts) {
    label_width = std::max(label_width, width_of(fact.label));
    text_width = std::max(text_width, width_of(fact.text));
  }
  const size_t pitch = label_width + text_width + (3 * kGap);
  const bool in_columns = facts.size() > kMostInOneColumn && text_width <= kWidestFigure;
  const size_t columns = in_columns ? std::max<size_t>(kLineWidth / pitch, 1) : 1;
  const size_t lines = (facts.size() + columns - 1) / columns;
  for (size_t line = 0; line < lines; ++line) {
    for (size_t i = line; i < facts.size(); i += lines) {
      const size_t left = kIndent + (i / lines * pitch);
      const size_t start = left + label_width + kGap;
      screen.write(left, facts[i].label, style_of(Tone::muted));
      screen.wrap(start, start, facts[i].text);
    }
    screen.end_line();
  }
}

void write_paragraph(Screen& screen, size_t indent, const Paragraph& paragraph) {
  screen.wrap(indent, indent + kIndent, paragraph.text, style_of(paragraph.tone));
  screen.end_line();
}

void write_chart(Screen& screen, const Layout& layout, const Chart& chart) {
  if (!reads_as_table(chart)) {
    write_plot(screen, kIndent, chart);
    for (const Paragraph& warning : chart.warnings) write_paragraph(screen, kIndent, warning);
    return;
  }
  if (chart.series.size() > 1) {
    write_paragraph(screen, kIndent, {chart.measure + " " + chart.series_title});
  }
  write_table(screen, chart.pivot, layout.widths(chart.pivot));
}

void write_blocks(Screen& screen, const Layout& layout, size_t indent,
                  const std::vector<Block>& blocks) {
  bool is_first = true;
  for (const Block& block : blocks) {
    if (std::holds_alternative<Plots>(block)) continue;
    const bool follows = !std::exchange(is_first, false);
    if (const auto* table = std::get_if<Table>(&block)) {
      if (follows) screen.separate();
      write_table(screen, *table, layout.widths(*table));
    } else if (const auto* chart = std::get_if<Chart>(&block)) {
      if (follows) screen.separate();
      write_chart(screen, layout, *chart);
    } else if (const auto* facts = std::get_if<Facts>(&block)) {
      write_facts(screen, *facts);
    } else if (const auto* paragraph = std::get_if<Paragraph>(&block)) {
      write_paragraph(screen, indent, *paragraph);
    }
  }
}

}  // namespace

std::string write_terminal(const Document& document, bool colour) {
  Layout layout;
  layout.measure(document.preface);
  for (const Section& section : document.sections) layout.measure(section.blocks);

  Screen screen(colour);
  write_blocks(screen, layout, 0, document.preface);
  for (const Section& section : document.sections) {
    screen.separate();
    write_heading(screen, 0, section.title, kHeadingStyle, section.subtitle, section.warning);
    write_blocks(screen, layout, kIndent, section.blocks);
  }
  return screen.take();
}

}  // namespace warpgauge::report
