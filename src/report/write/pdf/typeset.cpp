#include "core/data_files.hpp"
#include "core/format.hpp"
#include "report/document/language.hpp"
#include "report/write/html_parts.hpp"
#include "report/write/pdf/manuscript.hpp"

namespace warpgauge::report {
namespace {

std::string page_style(const PageLayout& layout) {
  constexpr double kRoomForNumber = 18;
  const auto& [top, right, bottom, left] = layout.margins;
  return fmt::format(
      "@page {{ size: {:.2f}pt {:.2f}pt; margin: {:.2f}pt {:.2f}pt {:.2f}pt {:.2f}pt; }}\n"
      "html {{ font-size: {:.2f}pt; }}\nsvg, img {{ max-height: {:.2f}pt; }}\n{}",
      layout.size.width, layout.size.height, top, right, bottom, left, layout.font_size,
      layout.text_height() - (4 * layout.font_size),
      bottom < kRoomForNumber ? "@page { @bottom-center { content: none; } }\n" : "");
}

std::string contents_of(const Manuscript& manuscript, const PageLayout& layout) {
  constexpr size_t kMostInOneColumn = 24;
  if (!layout.has_contents || manuscript.contents.empty()) return {};
  std::string html = fmt::format(
      "<nav>\n<header>{}</header>\n<div{}>\n",
      escape_html(layout.contents_title.empty() ? tr("Contents") : layout.contents_title),
      manuscript.contents.size() > kMostInOneColumn ? R"( class="columns")" : "");
  for (const auto& [level, id, title] : manuscript.contents) {
    html += fmt::format("<a class=\"level{}\" href=\"#{}\">{}</a>\n", level, id, title);
  }
  return html + "</div>\n</nav>\n";
}

}  // namespace

std::string typeset(const Manuscript& manuscript, const PageLayout& layout) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="{}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{}</title>
<style>
{}{}</style>
</head>
<body>
{}{}{}</body>
</html>
)",
                     language_tag(), manuscript.title, data_file("report/print.css"),
                     page_style(layout), manuscript.opening, contents_of(manuscript, layout),
                     manuscript.body);
}

}  // namespace warpgauge::report
