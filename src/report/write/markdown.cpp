#include <algorithm>
#include <cctype>
#include <functional>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/language.hpp"
#include "report/write/characters.hpp"
#include "report/write/chart_layout.hpp"
#include "report/write/svg.hpp"
#include "report/write/writers.hpp"

namespace warpgauge::report {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Whether the character at `i` could begin markup, or make a link of a bare address.
bool is_markup(std::string_view text, size_t i) {
  const std::string_view before = text.substr(0, i);
  const std::string_view after = text.substr(i + 1);
  switch (text[i]) {
    case '_':  // Inside a word it is plain, which keeps rms_norm readable in the source.
      return before.empty() || after.empty() || !is_word_character(before.back()) ||
             !is_word_character(after.front());
    case ':': return after.starts_with("//");
    case '.': return before.ends_with("www");
    default: return std::string_view("\\`*[]|~#$@").find(text[i]) != std::string_view::npos;
  }
}

/// Safe anywhere but at the start of a line.
std::string escape(std::string_view raw) {
  const std::string text = printable(raw);
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    switch (text[i]) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      default:
        if (is_markup(text, i)) safe += '\\';
        safe += text[i];
    }
  }
  return safe;
}

/// Makes escaped text safe at the start of a line too, where it could begin a list or a rule.
std::string as_paragraph(std::string text) {
  const size_t at = text.find_first_not_of("0123456789");
  if (at == std::string::npos) return text;
  const std::string_view marks = at == 0 ? "-+" : ".)";
  if (marks.find(text[at]) != std::string_view::npos) text.insert(at, "\\");
  return text;
}

std::string in_tone(std::string_view raw, Tone tone) {
  const std::string text = escape(trim(raw));
  const bool bold = (tone == Tone::strong || tone == Tone::bad) && !text.empty();
  return bold ? fmt::format("**{}**", text) : text;
}

void write_line(std::string& markdown, const std::vector<std::string>& cells) {
  markdown.append("| ").append(join(cells, " | ")).append(" |\n");
}

/// Markdown has no cell that spans columns, so group titles and remarks get columns of their own.
struct ExtraColumns {
  bool titles = false;
  bool remarks = false;
};

bool has_remark_column(const Table& table) {
  return !table.columns.empty() && table.columns.back().kind == ColumnKind::remark;
}

ExtraColumns extra_columns(const Table& table) {
  ExtraColumns extra;
  for (const RowGroup& group : table.groups) {
    if (!group.title.empty() || !group.subtitle.empty()) extra.titles = true;
    for (const Row& row : group.rows) {
      if (!row.remark.text.empty()) extra.remarks = true;
    }
  }
  if (has_remark_column(table)) extra.remarks = false;
  return extra;
}

void write_header(std::string& markdown, const Table& table, ExtraColumns extra) {
  std::vector<Column> columns = table.columns;
  if (extra.titles) columns.insert(columns.begin(), Column{});
  if (extra.remarks) columns.push_back({tr("status")});
  std::vector<std::string> titles;
  std::vector<std::string> rules;
  for (const Column& column : columns) {
    titles.push_back(escape(column.title));
    const bool is_text = column.kind == ColumnKind::text || column.kind == ColumnKind::code ||
                         column.kind == ColumnKind::remark;
    rules.emplace_back(is_text ? "---" : "--:");
  }
  write_line(markdown, titles);
  write_line(markdown, rules);
}

void write_commands(std::string& markdown, const Table& table) {
  std::string lines;
  for (const RowGroup& group : table.groups) {
    for (const Row& row : group.rows) {
      // Each is one line that starts with the program's name, so none can close the fence.
      if (!row.command.empty()) lines += printable(row.command) + "\n";
    }
  }
  if (lines.empty()) return;
  markdown += fmt::format("\n<details><summary>{}</summary>\n\n```sh\n{}```\n\n</details>\n",
                          tr("Commands that repeat these rows"), lines);
}

void write_table(std::string& markdown, const Table& table) {
  const ExtraColumns extra = extra_columns(table);
  write_header(markdown, table, extra);
  for (const RowGroup& group : table.groups) {
    std::string title = in_tone(group.title, Tone::strong);
    if (!group.subtitle.empty()) title += " " + escape(group.subtitle);
    for (const Row& row : group.rows) {
      std::vector<std::string> cells;
      if (extra.titles) cells.push_back(&row == &group.rows.front() ? title : "");
      for (const Cell& cell : row.cells) cells.push_back(in_tone(cell.text, cell.tone));
      cells.resize(cells.size() + table.columns.size() - row.cells.size());
      if (has_remark_column(table)) cells.back() = in_tone(row.remark.text, row.remark.tone);
      if (extra.remarks) cells.push_back(in_tone(row.remark.text, row.remark.tone));
      write_line(markdown, cells);
    }
  }
  if (!table.footnotes.empty()) markdown += '\n';
  for (const Footnote& footnote : table.footnotes) {
    markdown += fmt::format("- {}: {}\n", escape(footnote.mark), escape(footnote.text));
  }
}

void write_block(std::string& markdown, const Table& table) {
  write_table(markdown, table);
  write_commands(markdown, table);
}

void write_block(std::string& markdown, const Folded& folded) {
  markdown += fmt::format("<details><summary>{}</summary>\n\n", escape(folded.summary));
  write_block(markdown, folded.table);
  markdown += "\n</details>\n";
}

void write_block(std::string& markdown, const Chart& chart) {
  if (chart.series.size() > 1) {
    markdown += as_paragraph(escape(trim(chart.measure + " " + chart.series_title))) + "\n\n";
  }
  write_table(markdown, chart.pivot);
  write_commands(markdown, chart.points.table);
}

void write_block(std::string& markdown, const Paragraph& paragraph) {
  markdown += as_paragraph(in_tone(paragraph.text, paragraph.tone)) + "\n";
}

void write_block(std::string& markdown, const Facts& facts) {
  for (const Fact& fact : facts) {
    markdown += fmt::format("- **{}**: {}\n", escape(fact.label), escape(fact.text));
  }
}

void write_block(std::string& markdown, const Roofline& roofline) {
  if (!roofline.absent.empty()) markdown += escape(roofline.absent) + "\n\n";
  for (const Roof& roof : roofline.roofs) {
    markdown += fmt::format("- {}\n", escape(tr("Ceiling: {}", roof.name + " " + roof.figure)));
  }
  if (roofline.series.empty()) return;
  if (!roofline.roofs.empty()) markdown += '\n';
  write_block(markdown, roofline.points);
}

/// They are only pictures, which write_blocks() adds.
void write_block(std::string& /*markdown*/, const Plots& /*plots*/) {}
void write_block(std::string& /*markdown*/, const Breakdown& /*breakdown*/) {}

void write_block(std::string& markdown, const Summary& summary) {
  markdown += in_tone(summary.title, Tone::strong);
  if (!summary.subtitle.empty()) markdown += fmt::format(" ({})", escape(summary.subtitle));
  markdown += "\n\n";
  write_block(markdown, summary.state);
  if (summary.highlights.empty()) return;
  Facts facts;
  for (const auto& [label, figure, detail] : summary.highlights) {
    facts.push_back({label, tr("{} ({})", figure, detail)});
  }
  markdown += '\n';
  write_block(markdown, facts);
}

template <class Drawing>
std::string describe_drawing(const Drawing& drawing) {
  return describe_plot(drawing.x, drawing.y);
}

std::string describe_drawing(const Breakdown& breakdown) { return breakdown.subject; }

struct Gallery {
  std::string folder;  ///< As in a link.
  std::map<std::string, std::string> charts;

  /// Returns the Markdown that shows it. Its file is named as "3-memory-latency.svg".
  template <class Drawing, class... Options>
  std::string add(const Drawing& drawing, std::string_view subject, Options... options) {
    constexpr size_t kLongest = 60;
    std::string stem = to_lower(subject.substr(0, kLongest));
    std::ranges::replace_if(stem, std::not_fn(is_word_character), '-');
    const std::string file = fmt::format("{}-{}.svg", charts.size() + 1, stem);
    charts.emplace(file, draw_svg(drawing, options...));
    return fmt::format("![{}]({}/{})\n\n", escape(describe_drawing(drawing)), folder, file);
  }
};

void write_illustrated(std::string& markdown, const Chart& chart) {
  for (const Paragraph& warning : chart.warnings) {
    write_block(markdown, warning);
    markdown += '\n';
  }
  markdown += fmt::format("<details><summary>{}</summary>\n\n", tr("The figures of this chart"));
  write_block(markdown, chart);
  markdown += "\n</details>\n";
}

/// Without a `gallery`, there are no pictures.
void write_blocks(std::string& markdown, const std::vector<Block>& blocks, std::string_view title,
                  Gallery* gallery) {
  for (const Block& block : blocks) {
    const auto* plots = std::get_if<Plots>(&block);
    const auto* breakdown = std::get_if<Breakdown>(&block);
    if ((plots != nullptr || breakdown != nullptr) && gallery == nullptr) continue;
    markdown += '\n';
    if (breakdown != nullptr) markdown += gallery->add(*breakdown, title);
    if (plots != nullptr) {
      for (const Chart& chart : plots->charts)
        markdown += gallery->add(chart, title, Width::column);
    }
    if (const auto* chart = std::get_if<Chart>(&block); chart != nullptr && gallery != nullptr) {
      markdown += gallery->add(*chart, title);
      write_illustrated(markdown, *chart);
      continue;
    }
    const auto* roofline = std::get_if<Roofline>(&block);
    if (roofline != nullptr && gallery != nullptr) markdown += gallery->add(*roofline, "roofline");
    std::visit([&](const auto& typed) { write_block(markdown, typed); }, block);
  }
}

std::string write_document(const Document& document, Gallery* gallery) {
  std::string markdown = fmt::format("# {}\n", escape(document.title));
  write_blocks(markdown, document.preface, document.title, gallery);
  for (const Section& section : document.sections) {
    markdown +=
        fmt::format("\n{} {}\n", std::string(section.level + 1, '#'), escape(section.title));
    if (!section.subtitle.empty()) {
      markdown += fmt::format("\n*{}*\n", escape(trim(section.subtitle)));
    }
    if (!section.warning.empty()) {
      markdown += fmt::format("\n{}\n", in_tone(section.warning, Tone::strong));
    }
    write_blocks(markdown, section.blocks, section.title, gallery);
  }
  return markdown;
}

}  // namespace

std::string write_markdown(const Document& document) { return write_document(document, nullptr); }

IllustratedMarkdown write_illustrated_markdown(const Document& document, std::string_view folder) {
  Gallery gallery{.folder = percent_encoded(folder)};
  std::string markdown = write_document(document, &gallery);
  return {std::move(markdown), std::move(gallery.charts)};
}

}  // namespace warpgauge::report
