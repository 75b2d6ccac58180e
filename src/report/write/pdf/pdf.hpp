#pragma once

// PDF, by way of HTML and a program that prints it.

#include <string>
#include <vector>

#include "report/write/pdf/manuscript.hpp"
#include "report/write/pdf/page_layout.hpp"

namespace warpgauge::report {

struct PdfOptions {
  PageLayout layout;
  std::string engine;  ///< "chromium", "weasyprint" or a program. Empty for any that is installed.
};

struct Pdf {
  std::string bytes;
  std::vector<std::string> warnings;
};

/// Throws a usage error if there is no engine, or no font for CJK text.
Pdf print_pdf(const Manuscript& manuscript, const PdfOptions& options);

}  // namespace warpgauge::report
