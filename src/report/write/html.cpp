#include <algorithm>

#include "core/data_files.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "report/document/language.hpp"
#include "report/write/html_parts.hpp"
#include "report/write/writers.hpp"

namespace warpgauge::report {
namespace {

/// The policy has the browser itself refuse any request.
constexpr std::string_view kHead = R"(<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
)";

// Those of this namespace would hide them.
using report::write_block;

void write_cell(std::string& html, const Cell& cell, ColumnKind kind) {
  // One long text would push the columns after it out of view, so it wraps.
  constexpr size_t kLongText = 24;
  const bool is_long = kind == ColumnKind::text && cell.text.size() > kLongText;
  html.append("<td").append(classes(cell.tone, kind, is_long ? "long" : ""));
  if (cell.value) html += fmt::format(R"( data-v="{:.9g}")", *cell.value);
  html += '>';
  html += cell_content(cell);
  if (kind == ColumnKind::meter && cell.value) {
    html += fmt::format(R"(<i class="bar" style="--fill:{:.0f}%"></i>)",
                        std::clamp(*cell.value, 0.0, 100.0));
  }
  html += "</td>";
}

void write_row(std::string& html, const Table& table, size_t slots, const Row& row) {
  html += row_tag(table, row);
  for (size_t i = 0; i < row.cells.size(); ++i) {
    write_cell(html, row.cells[i], table.columns[i].kind);
  }
  if (row.cells.size() < slots) {
    html += fmt::format(R"(<td class="remark" colspan="{}"><div{}>{}</div></td>)",
                        slots - row.cells.size(), classes(row.remark.tone),
                        escape_html(row.remark.text));
  }
  if (!row.command.empty()) {
    html += fmt::format(R"(<td class="repeat"><button title="{}">{}</button></td>)",
                        escape_html(row.command), tr("repeat"));
  }
  html += "</tr>\n";
}

bool has_commands(const Table& table) {
  return std::ranges::any_of(table.groups, [](const RowGroup& group) {
    return std::ranges::any_of(group.rows, [](const Row& row) { return !row.command.empty(); });
  });
}

/// A browser that runs scripts reads a <noscript> as plain text, which is many times quicker, and
/// data/report/tables.js builds the table when it is wanted. Any other shows the table as usual.
bool can_wait(const std::string& html, const Table& table) {
  constexpr size_t kQuickPageBytes = 3'000'000;
  constexpr size_t kQuickTableRows = 500;
  size_t rows = 0;
  for (const RowGroup& group : table.groups) rows += group.rows.size();
  return rows > kQuickTableRows || html.size() > kQuickPageBytes;
}

void write_block(std::string& html, const Table& table) {
  // A table of labels alone still needs a place for its remarks.
  const size_t slots = std::max<size_t>(table.columns.size(), 2);
  const bool repeatable = has_commands(table);
  html += repeatable ? R"(<div class="table results">)" : R"(<div class="table">)";
  const bool waits = can_wait(html, table);
  html += waits ? "<noscript><table>\n" : "<table>\n";
  if (table.columns.size() > 1) {
    html += "<thead><tr>";
    for (const Column& column : table.columns) {
      html += fmt::format("<th{}>{}</th>", classes(Tone::plain, column.kind),
                          escape_html(column.title));
    }
    html += repeatable ? "<th></th></tr></thead>\n" : "</tr></thead>\n";
  }
  for (const RowGroup& group : table.groups) {
    html += "<tbody>\n";
    if (!group.title.empty() || !group.subtitle.empty()) {
      html +=
          fmt::format("<tr><th scope=\"rowgroup\" colspan=\"{}\"><div>{}</div></th></tr>\n",
                      slots + (repeatable ? 1 : 0), heading_content(group.title, group.subtitle));
    }
    for (const Row& row : group.rows) write_row(html, table, slots, row);
    html += "</tbody>\n";
  }
  html += waits ? "</table></noscript></div>\n" : "</table></div>\n";
  write_footnotes(html, table.footnotes);
}

void write_block(std::string& html, const Facts& facts) {
  html += "<dl>\n";
  for (const Fact& fact : facts) {
    html +=
        fmt::format("<dt>{}</dt><dd>{}</dd>\n", escape_html(fact.label), escape_html(fact.text));
  }
  html += "</dl>\n";
}

void write_block(std::string& html, const Folded& folded) {
  html += fmt::format("<details><summary>{}</summary>\n", escape_html(folded.summary));
  write_block(html, folded.table);
  html += "</details>\n";
}

void write_block(std::string& html, const Chart& chart) {
  html += draw_figure(chart);
  for (const Paragraph& warning : chart.warnings) write_block(html, warning);
  write_block(html, chart.points);
}

void write_block(std::string& html, const Plots& plots) {
  html += "<div class=\"plots\">\n";
  for (const Chart& chart : plots.charts) html += draw_figure(chart, Width::column);
  html += "</div>\n";
}

void write_block(std::string& html, const Roofline& roofline) {
  html += draw_figure(roofline);
  if (!roofline.absent.empty()) write_block(html, Paragraph{roofline.absent, Tone::muted});
  if (!roofline.series.empty()) write_block(html, roofline.points);
}

void write_block(std::string& html, const Breakdown& breakdown) { html += draw_figure(breakdown); }

void write_blocks(std::string& html, const std::vector<Block>& blocks) {
  for (const Block& block : blocks) {
    std::visit([&](const auto& typed) { write_block(html, typed); }, block);
  }
}

/// Links to the sections of `level` from `first` on, up to one of a higher rank. Anchors are
/// numbers, as titles repeat from run to run.
void write_contents(std::string& html, const std::vector<Section>& sections, size_t first,
                    int level) {
  std::string links;
  for (size_t i = first; i < sections.size() && sections[i].level >= level; ++i) {
    if (sections[i].level == level)
      links += fmt::format("<a href=\"#s{}\">{}</a>\n", i, escape_html(sections[i].title));
  }
  if (!links.empty()) html += fmt::format("<nav>\n{}</nav>\n", links);
}

/// As JSON, by their English.
std::string words_of_scripts() {
  Json words;
  for (const char* english : {"notes", "name", "interval", "Filter rows", "{} row", "{} rows",
                              "Show all {} rows", "Save as SVG"}) {
    words[english] = tr(english);
  }
  return dump_json(words);
}

}  // namespace

std::string write_html(const Document& document) {
  std::string html = fmt::format("<!DOCTYPE html>\n<html lang=\"{}\">\n{}", language_tag(), kHead);
  html += fmt::format("<title>{0}</title>\n<style>\n{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n",
                      escape_html(document.title), data_file("report/report.css"));
  write_blocks(html, document.preface);
  if (document.has_links_to_sections) write_contents(html, document.sections, 0, 1);
  for (size_t i = 0; i < document.sections.size(); ++i) {
    const Section& section = document.sections[i];
    std::string title = heading_content(section.title, section.subtitle);
    if (!section.warning.empty()) {
      title += fmt::format(R"( <small class="warning">{}</small>)", escape_html(section.warning));
    }
    html += fmt::format("<section id=\"s{0}\"{3}>\n<h{1}>{2}</h{1}>\n", i, section.level + 1, title,
                        section.is_narrow ? R"( class="narrow")" : "");
    write_blocks(html, section.blocks);
    if (section.level == 1) write_contents(html, document.sections, i + 1, 2);
    html += "</section>\n";
  }
  html +=
      fmt::format("<script>\nconst WORDS = {};\n\n{}{}</script>\n</body>\n</html>\n",
                  words_of_scripts(), data_file("report/report.js"), data_file("report/tables.js"));
  return html;
}

}  // namespace warpgauge::report
