#include "report/write/pdf/pdf.hpp"

#include <unistd.h>

#include <filesystem>
#include <limits>
#include <optional>
#include <utility>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/filter.hpp"
#include "core/scratch_folder.hpp"
#include "core/text.hpp"
#include "report/write/pdf/fonts.hpp"

namespace warpgauge::report {
namespace {

namespace fs = std::filesystem;

/// On PATH, or else among those that set-up installed.
std::optional<fs::path> find_first(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (auto found = find_on_path(name)) return found;
    if (fs::path own = cache_folder() / "conda/bin" / name; is_program(own)) return own;
  }
  return std::nullopt;
}

/// In the order to try them, and never none. Chromium is several times as fast.
std::vector<fs::path> find_engines(const std::string& chosen) {
  const std::string name = to_lower(chosen);
  const auto chromium = find_first({"chromium", "chromium-browser", "google-chrome"});
  const auto weasyprint = find_first({"weasyprint"});
  std::vector<fs::path> engines;
  if (chromium && (name.empty() || name == "chromium")) engines.push_back(*chromium);
  if (weasyprint && (name.empty() || name == "weasyprint")) engines.push_back(*weasyprint);
  if (!engines.empty()) return engines;
  if (name.empty()) {
    throw usage_error(
        "PDF needs Chromium or WeasyPrint, and neither was found; `tools/setup pdf` installs one, "
        "or --pdf-engine names its program");
  }
  if (chosen.find('/') != std::string::npos && is_program(chosen)) return {fs::absolute(chosen)};
  if (const auto program = find_on_path(chosen)) return {*program};
  throw usage_error("--pdf-engine: " + quote(chosen) +
                    " was not found; it is chromium, weasyprint, or the path of either");
}

std::vector<std::string> command_of(const fs::path& engine, const fs::path& page,
                                    const fs::path& pdf) {
  if (to_lower(engine.filename().string()).find("weasyprint") != std::string::npos)
    return {engine, page, pdf};
  std::vector<std::string> command{engine,
                                   "--headless",
                                   "--disable-gpu",
                                   "--disable-dev-shm-usage",
                                   "--disable-extensions",
                                   "--disable-background-networking",
                                   "--host-resolver-rules=MAP * ~NOTFOUND",
                                   "--no-first-run",
                                   "--no-pdf-header-footer",
                                   "--generate-pdf-document-outline",
                                   "--user-data-dir=" + (page.parent_path() / "profile").string(),
                                   "--print-to-pdf=" + pdf.string(),
                                   page};
  // Chromium has no sandbox for root, and does not start unless that is acknowledged.
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  return command;
}

std::string run_engine(const fs::path& engine, const std::string& html) {
  const ScratchFolder folder;
  const fs::path page = folder.path() / "page.html";
  const fs::path pdf = folder.path() / "page.pdf";
  write_text_file(page, html);
  run_in(folder, command_of(engine, page, pdf));
  std::error_code ignored;
  std::string bytes =
      fs::exists(pdf, ignored) ? read_binary_file(pdf, std::numeric_limits<size_t>::max()) : "";
  if (!bytes.starts_with("%PDF-"))
    throw Error(ErrorKind::failed, printable(engine.string()) + " wrote no PDF");
  return bytes;
}

}  // namespace

Pdf print_pdf(const Manuscript& manuscript, const PdfOptions& options) {
  const std::string html = typeset(manuscript, options.layout);
  std::vector<std::string> failures;
  for (const fs::path& engine : find_engines(options.engine)) {
    Pdf pdf{.warnings = manuscript.warnings};
    if (auto warning = check_fonts(html + manuscript.text_in_pictures, engine))
      pdf.warnings.push_back(std::move(*warning));
    try {
      pdf.bytes = run_engine(engine, html);
    } catch (const Error& error) {
      // A Chromium from snap cannot see the scratch folder, and one in a container may not start.
      failures.emplace_back(error.what());
      continue;
    }
    for (const std::string& failure : failures)
      pdf.warnings.push_back(failure + "; used " + printable(engine.string()));
    return pdf;
  }
  throw Error(ErrorKind::failed, join(failures, "; "));
}

}  // namespace warpgauge::report
