// A document for paper. WeasyPrint runs no script and knows less CSS than a browser, so this is
// plainer than the HTML report.

#include <algorithm>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/write/html_parts.hpp"
#include "report/write/pdf/manuscript.hpp"
#include "report/write/pdf/side_by_side.hpp"
#include "report/write/pdf/table_fit.hpp"
#include "report/write/svg.hpp"

namespace warpgauge::report {
namespace {

std::string cell_tag(const Cell& cell, ColumnKind kind, std::string_view fit) {
  return fmt::format("<td{}>{}</td>", classes(cell.tone, kind, fit), cell_content(cell));
}

/// It breaks only between words and before a unit. WeasyPrint would break "GOP/s", and any Chinese.
std::string title_tag(const Column& column, size_t place, TableFit& fit) {
  std::string title = column.title;
  if (const size_t unit = title.find("（"); unit != std::string::npos) title.insert(unit, " ");
  std::vector<std::string> words = split(title, " ");
  for (std::string& word : words) word = fmt::format("<span>{}</span>", escape_html(word));
  return fmt::format("<th{}>{}</th>",
                     classes(Tone::plain, column.kind, fit.add(place, title, true)),
                     join(words, " "));
}

std::string row_of(const Table& table, size_t slots, const Row& row, TableFit& fit) {
  std::string html(row_tag(table, row));
  for (size_t i = 0; i < row.cells.size(); ++i) {
    const Cell& cell = row.cells[i];
    html += cell_tag(cell, table.columns[i].kind, fit.add(i, cell.text, false));
  }
  if (row.cells.size() < slots) {
    html += fmt::format(R"(<td colspan="{}"{}>{}</td>)", slots - row.cells.size(),
                        classes(row.remark.tone, ColumnKind::text, "prose"),
                        escape_html(row.remark.text));
  }
  return html + "</tr>\n";
}

/// The same rows without their last column, which follows each of them as a line of its own.
Table with_code_below(const Table& table) {
  Table narrow{.columns = {table.columns.begin(), table.columns.end() - 1},
               .footnotes = table.footnotes};
  for (const auto& [title, subtitle, rows] : table.groups) {
    for (const Row& row : rows) {
      // A group of its own keeps the two lines on one page.
      RowGroup& group = narrow.groups.emplace_back(&row == &rows.front() ? RowGroup{title, subtitle}
                                                                         : RowGroup{});
      group.rows.push_back(row);
      if (row.cells.size() < table.columns.size()) continue;
      group.rows.back().cells.pop_back();
      if (!row.cells.back().text.empty())
        group.rows.push_back({.cells = {Cell{}}, .remark = row.cells.back()});
    }
  }
  return narrow;
}

bool is_crowded_by_code(const Table& table, const PageLayout& layout) {
  constexpr double kLeastScale = 0.75;
  if (table.columns.size() < 3 || table.columns.back().kind != ColumnKind::code) return false;
  TableFit fit;
  for (const RowGroup& group : table.groups) {
    for (const Row& row : group.rows) {
      for (size_t i = 0; i < row.cells.size(); ++i) fit.add(i, row.cells[i].text, false);
    }
  }
  for (size_t i = 0; i < table.columns.size(); ++i) fit.add(i, table.columns[i].title, true);
  return fit.copies_across(layout) < kLeastScale;
}

class Printer {
 public:
  explicit Printer(const PageLayout& layout) : layout_(&layout) {}

  void write(const std::vector<Block>& blocks) {
    for (const Block& block : blocks) std::visit([&](const auto& typed) { write(typed); }, block);
  }

  void write_heading(const Section& section, size_t place) {
    html_ += fmt::format("<h{0} id=\"s{1}\">{2}</h{0}>\n", section.level + 1, place,
                         escape_html(section.title));
    if (section.subtitle.empty() && section.warning.empty()) return;
    html_ += fmt::format("<p class=\"caption\">{} <span class=\"warning\">{}</span></p>\n",
                         escape_html(section.subtitle), escape_html(section.warning));
  }

  std::string take() { return std::exchange(html_, {}); }

 private:
  void write(const Table& table) {
    is_crowded_by_code(table, *layout_) ? write_table(with_code_below(table)) : write_table(table);
  }

  void write_table(const Table& table) {
    constexpr size_t kMostRowsKeptTogether = 8;
    const size_t slots = std::max<size_t>(table.columns.size(), 2);
    TableFit fit;
    std::string rows;
    if (table.columns.size() > 1) {
      rows += "<thead><tr>";
      for (size_t i = 0; i < slots; ++i) rows += title_tag(table.columns[i], i, fit);
      rows += "</tr></thead>\n";
    }
    for (const RowGroup& group : table.groups) {
      rows += group.rows.size() > kMostRowsKeptTogether ? "<tbody>\n" : "<tbody class=\"whole\">\n";
      if (!group.title.empty() || !group.subtitle.empty()) {
        rows += fmt::format("<tr class=\"case\"><td class=\"prose\" colspan=\"{}\">{}</td></tr>\n",
                            slots, heading_content(group.title, group.subtitle));
      }
      for (const Row& row : group.rows) rows += row_of(table, slots, row, fit);
      rows += "</tbody>\n";
    }
    html_.append(fit.tag(*layout_)).append(rows).append("</table>\n");
    write_footnotes(html_, table.footnotes);
  }

  void write(const Paragraph& paragraph) { write_block(html_, paragraph); }
  void write(const Summary& summary) { write_block(html_, summary); }

  void write(const Facts& facts) {
    html_ += "<table class=\"facts\">\n";
    for (const auto& [label, text] : facts) {
      html_ += fmt::format("<tr><td{}>{}</td><td class=\"prose\">{}</td></tr>\n",
                           classes(Tone::muted, ColumnKind::text, TableFit().add(0, label, false)),
                           escape_html(label), escape_html(text));
    }
    html_ += "</table>\n";
  }

  void write(const Folded& folded) {
    html_ += fmt::format("<p class=\"caption\">{}</p>\n", escape_html(folded.summary));
    write(folded.table);
  }

  /// A point on paper cannot show its values, so the table follows.
  void write(const Chart& chart) {
    html_ += fmt::format("<figure>{}</figure>\n", draw_svg(chart));
    for (const Paragraph& warning : chart.warnings) write(warning);
    write(side_by_side(chart.pivot, *layout_));
  }

  void write(const Plots& plots) {
    html_ += "<div class=\"plots\">";
    for (const Chart& chart : plots.charts)
      html_ += fmt::format("<figure>{}</figure>", draw_svg(chart, Width::column));
    html_ += "</div>\n";
  }

  void write(const Breakdown& breakdown) {
    html_ += fmt::format("<figure>{}</figure>\n", draw_svg(breakdown));
  }

  /// Its points are the rows of the kernels' own tables.
  void write(const Roofline& roofline) {
    html_ += fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n", draw_svg(roofline),
                         escape_html(roofline.absent));
  }

  const PageLayout* layout_;
  std::string html_;
};

}  // namespace

Manuscript manuscript_of(const Document& document, const PageLayout& layout) {
  Manuscript manuscript{.title = escape_html(document.title)};
  Printer printer(layout);
  printer.write(document.preface);
  manuscript.opening = fmt::format("<h1>{}</h1>\n{}", manuscript.title, printer.take());
  for (size_t i = 0; i < document.sections.size(); ++i) {
    const Section& section = document.sections[i];
    manuscript.contents.push_back(
        {section.level, fmt::format("s{}", i), escape_html(section.title)});
    printer.write_heading(section, i);
    printer.write(section.blocks);
  }
  manuscript.body = printer.take();
  return manuscript;
}

}  // namespace warpgauge::report
