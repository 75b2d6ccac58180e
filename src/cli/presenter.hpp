#pragma once

#include <filesystem>

#include "cli/commands.hpp"
#include "report/document/document.hpp"
#include "report/document/language.hpp"
#include "report/report.hpp"
#include "report/write/pdf/pdf.hpp"

namespace warpgauge::cli {

/// Delivers documents in one format. While it lives, they are composed in the language asked for.
/// An empty path is stdout.
class Presenter {
 public:
  /// Throws a usage error for an option that is bad, or that the format does not take.
  Presenter(const PresentationOptions& options, ReportFormat format);

  void present(const std::filesystem::path& path, const report::Document& document) const;

  /// As PDF.
  void convert(const std::filesystem::path& path, const std::filesystem::path& markdown) const;

 private:
  void print(const std::filesystem::path& path, const report::Manuscript& manuscript) const;

  ReportFormat format_;
  report::PdfOptions pdf_;
  report::InLanguage language_;
};

}  // namespace warpgauge::cli
