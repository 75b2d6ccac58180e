#include <algorithm>
#include <array>
#include <map>

#include "report/screen.hpp"
#include "report/writers.hpp"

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

/// Tables with the same columns share their widths, so that figures line up down the screen.
class Layout {
 public:
  void measure(const std::vector<Block>& blocks) {
    for (const Block& block : blocks) {
      if (const auto* table = std::get_if<Table>(&block)) measure(*table);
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
                   const std::string& subtitle) {
  screen.write(indent, title, style);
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
    screen.write(start + (at_right ? widths[i] - width_of(cell.text) : 0), cell.text,
                 style_of(cell.tone));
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

void write_facts(Screen& screen, const Facts& facts) {
  size_t start = 0;
  for (const Fact& fact : facts) start = std::max(start, kIndent + width_of(fact.label) + kGap);
  for (const Fact& fact : facts) {
    screen.write(kIndent, fact.label, style_of(Tone::muted));
    screen.wrap(start, start, fact.text);
    screen.end_line();
  }
}

void write_blocks(Screen& screen, const Layout& layout, size_t indent,
                  const std::vector<Block>& blocks) {
  for (const Block& block : blocks) {
    if (const auto* table = std::get_if<Table>(&block)) {
      if (&block != &blocks.front()) screen.separate();
      write_table(screen, *table, layout.widths(*table));
    } else if (const auto* facts = std::get_if<Facts>(&block)) {
      write_facts(screen, *facts);
    } else {
      const auto& paragraph = std::get<Paragraph>(block);
      screen.wrap(indent, indent + kIndent, paragraph.text, style_of(paragraph.tone));
      screen.end_line();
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
    write_heading(screen, 0, section.title, kHeadingStyle, section.subtitle);
    write_blocks(screen, layout, kIndent, section.blocks);
  }
  return screen.take();
}

}  // namespace warpgauge::report
