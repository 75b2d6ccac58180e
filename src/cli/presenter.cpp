#include "cli/presenter.hpp"

#include <utility>

#include "cli/console.hpp"
#include "cli/destination.hpp"
#include "core/error.hpp"
#include "report/write/writers.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

void refuse_page_options(const PresentationOptions& options) {
  for (const auto& [name, given] : {std::pair{"--page-size", !options.page_size.empty()},
                                    {"--margin", !options.margin.empty()},
                                    {"--font-size", !options.font_size.empty()},
                                    {"--no-toc", options.no_toc},
                                    {"--toc-title", !options.toc_title.empty()},
                                    {"--pdf-engine", !options.pdf_engine.empty()}}) {
    if (given) throw usage_error(std::string(name) + " goes with --format pdf");
  }
}

report::PdfOptions pdf_options(const PresentationOptions& options, ReportFormat format) {
  if (format != ReportFormat::pdf) refuse_page_options(options);
  report::PageLayout layout{.has_contents = !options.no_toc, .contents_title = options.toc_title};
  const auto read = [](const char* name, const std::string& text, auto parse, auto& value) {
    if (!text.empty()) value = with_context(name, [&] { return parse(text); });
  };
  read("--page-size", options.page_size, report::parse_page_size, layout.size);
  read("--margin", options.margin, report::parse_margins, layout.margins);
  read("--font-size", options.font_size, report::parse_font_size, layout.font_size);
  const char* blamed = !options.margin.empty()      ? "--margin"
                       : !options.font_size.empty() ? "--font-size"
                                                    : "--page-size";
  with_context(blamed, [&] { report::require_room(layout); });
  return {layout, options.pdf_engine};
}

report::Language language_of(const PresentationOptions& options, ReportFormat format) {
  if (options.language.empty()) return report::Language::en;
  const report::Language asked =
      with_context("--lang", [&] { return report::parse_language(options.language); });
  if (asked == report::Language::en || !is_for_programs(format)) return asked;
  note("--lang: " + to_string(format) + " is for programs, and is the same in every language");
  return report::Language::en;
}

/// A pipe or a device has no folder beside it, and nor does a link such as /dev/stdout.
bool can_have_charts(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return !path.empty() && (!fs::exists(status) || fs::is_regular_file(status));
}

void deliver_markdown(const fs::path& path, const report::Document& document) {
  if (!can_have_charts(path)) return deliver(path, report::write_markdown(document));
  const std::string name = path.stem().string() + "-charts";
  const auto [markdown, charts] = report::write_illustrated_markdown(document, name);
  const fs::path folder = path.parent_path() / name;
  std::error_code ignored;
  if (!charts.empty()) fs::create_directories(folder, ignored);
  for (const auto& [file, svg] : charts) write_output(folder / file, svg);
  deliver(path, markdown);
  if (!charts.empty()) note("wrote its charts to " + folder.string());
}

}  // namespace

Presenter::Presenter(const PresentationOptions& options, ReportFormat format)
    : format_(format),
      pdf_(pdf_options(options, format)),
      language_(language_of(options, format)) {}

void Presenter::present(const fs::path& path, const report::Document& document) const {
  if (format_ == ReportFormat::md) return deliver_markdown(path, document);
  if (format_ == ReportFormat::pdf)
    return print(path, report::manuscript_of(document, pdf_.layout));
  deliver(path, report::write_html(document));
}

void Presenter::convert(const fs::path& path, const fs::path& markdown) const {
  print(path, report::manuscript_of(markdown, pdf_.layout));
}

void Presenter::print(const fs::path& path, const report::Manuscript& manuscript) const {
  const report::Pdf pdf = report::print_pdf(manuscript, pdf_);
  for (const std::string& warning : pdf.warnings) note(warning);
  deliver(path, pdf.bytes);
}

}  // namespace warpgauge::cli
