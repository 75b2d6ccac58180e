#pragma once

// What is to be printed, as HTML that needs no script and no other file.

#include <filesystem>
#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "report/write/pdf/page_layout.hpp"

namespace warpgauge::report {

struct ContentsEntry {
  int level = 1;
  std::string id;     ///< Safe in an attribute.
  std::string title;  ///< As HTML.
};

struct Manuscript {
  std::string title;    ///< As HTML.
  std::string opening;  ///< Comes before the contents.
  std::vector<ContentsEntry> contents;
  std::string body;
  std::string text_in_pictures;  ///< It needs fonts too.
  std::vector<std::string> warnings;
};

/// With what a page folds away, and without the commands that repeat its rows.
Manuscript manuscript_of(const Document& document, const PageLayout& layout);

/// From a user's Markdown. Throws a usage error.
Manuscript manuscript_of(const std::filesystem::path& markdown_file, const PageLayout& layout);

/// The whole page, for an engine to print.
std::string typeset(const Manuscript& manuscript, const PageLayout& layout);

}  // namespace warpgauge::report
