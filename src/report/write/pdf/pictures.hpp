#pragma once

#include <filesystem>
#include <string>

#include "report/write/pdf/html_tags.hpp"
#include "report/write/pdf/manuscript.hpp"

namespace warpgauge::report {

/// An <img> with its file, which is relative to `folder`, inside it. Where that cannot be, its
/// description takes its place and `manuscript` gets a warning. No address is ever fetched.
std::string embed_picture(const Tag& image, const std::filesystem::path& folder,
                          Manuscript& manuscript);

}  // namespace warpgauge::report
