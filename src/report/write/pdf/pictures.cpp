#include "report/write/pdf/pictures.hpp"

#include <map>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "report/write/characters.hpp"
#include "report/write/html_parts.hpp"

namespace warpgauge::report {
namespace {

namespace fs = std::filesystem;

std::string data_address(const std::string& source, const fs::path& folder, std::string& text) {
  if (source.starts_with("data:image/")) return escape_html(source);
  if (source.find("://") != std::string::npos || source.starts_with("//"))
    throw usage_error("nothing is fetched, so save it beside the file");
  const fs::path path = folder / percent_decoded(source.substr(0, source.find_first_of("?#")));
  const std::map<std::string, std::string> types{{".png", "png"},   {".jpg", "jpeg"},
                                                 {".jpeg", "jpeg"}, {".gif", "gif"},
                                                 {".webp", "webp"}, {".svg", "svg+xml"}};
  const auto type = types.find(to_lower(path.extension().string()));
  if (type == types.end()) throw usage_error("it is not PNG, JPEG, GIF, WebP or SVG");
  const std::string bytes = read_binary_file(path);
  if (type->first == ".svg") text += bytes;
  return fmt::format("data:image/{},{}", type->second, percent_encoded(bytes));
}

/// From width="300" or width="50%".
std::string width_style(const std::string& width) {
  const size_t digits = std::min(width.find_first_not_of("0123456789"), width.size());
  if (digits == 0) return {};
  return fmt::format(R"( style="width:{}{}")", width.substr(0, digits),
                     width.ends_with('%') ? "%" : "px");
}

}  // namespace

std::string embed_picture(const Tag& image, const fs::path& folder, Manuscript& manuscript) {
  const std::string source = image.attribute("src");
  const std::string description = escape_html(image.attribute("alt"));
  try {
    return fmt::format(R"(<img src="{}" alt="{}"{}>)",
                       data_address(source, folder, manuscript.text_in_pictures), description,
                       width_style(image.attribute("width")));
  } catch (const Error& error) {
    manuscript.warnings.push_back(
        fmt::format("the picture {} is left out: {}", quote(source), error.what()));
    return fmt::format(R"(<span class="muted">[{}]</span>)",
                       description.empty() ? escape_html(source) : description);
  }
}

}  // namespace warpgauge::report
