#include "report/write/pdf/fonts.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <vector>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/filter.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "core/utf8.hpp"
#include "report/write/characters.hpp"

namespace warpgauge::report {
namespace {

namespace fs = std::filesystem;

/// Each with its UTF-8.
using Characters = std::map<char32_t, std::string>;

/// Joiners, marks of direction and selectors need no glyph.
bool is_invisible(char32_t c) {
  return (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2060 && c <= 0x206f) || (c >= 0xfe00 && c <= 0xfe0f) || c == 0xfeff;
}

Characters beyond_ascii(std::string_view text) {
  Characters found;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = take_character(text);
    if (character > 0xa0 && character != kBadByte && !is_invisible(character))
      found.try_emplace(character, before.substr(0, before.size() - text.size()));
  }
  return found;
}

/// `ranges` is as fc-list prints them: "20-7e a0 2013-2014".
void remove_covered(Characters& characters, const std::string& ranges) {
  for (const std::string& range : split(ranges, " \n")) {
    if (range.empty()) continue;
    char* end = nullptr;
    const auto first = static_cast<char32_t>(std::strtoul(range.c_str(), &end, 16));
    const auto last = *end == '-' ? static_cast<char32_t>(std::strtoul(end + 1, &end, 16)) : first;
    characters.erase(characters.lower_bound(first), characters.upper_bound(std::max(first, last)));
  }
}

/// "'丁' (U+4E01), ... and 80 more".
std::string name_some(const Characters& characters) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const auto& [code, text] : characters) {
    if (names.size() == kMostNamed) break;
    names.push_back(fmt::format("{} (U+{:04X})", quote(text), static_cast<uint32_t>(code)));
  }
  const size_t more = characters.size() - names.size();
  return join(names, ", ") + (more == 0 ? "" : fmt::format(" and {} more", more));
}

Characters cjk_among(Characters characters) {
  std::erase_if(characters, [](const auto& entry) {
    const bool is_emoji = entry.first >= 0x1f000 && entry.first < 0x20000;
    return is_emoji || terminal_width(entry.second) < 2;
  });
  return characters;
}

/// An engine from conda has a fontconfig of its own.
std::optional<fs::path> find_font_lister(const fs::path& engine) {
  const fs::path beside = engine.parent_path() / "fc-list";
  return is_program(beside) ? beside : find_on_path("fc-list");
}

}  // namespace

std::optional<std::string> check_fonts(std::string_view text, const fs::path& engine) {
  Characters missing = beyond_ascii(text);
  if (missing.empty()) return std::nullopt;
  const std::optional<fs::path> lister = find_font_lister(engine);
  if (!lister) {
    if (cjk_among(missing).empty()) return std::nullopt;
    throw usage_error(
        "fc-list was not found, so whether a CJK font is installed is unknown; install fontconfig");
  }
  remove_covered(missing, run_filter({*lister, "--format=%{charset}\n", ":scalable=true"}, ""));
  if (const Characters cjk = cjk_among(missing); !cjk.empty()) {
    throw usage_error(fmt::format(
        "no installed font has {}; the PDF needs a CJK font such as Noto Sans CJK SC: `tools/setup "
        "pdf-chinese` installs it (Debian's fonts-noto-cjk), or put it in ~/.local/share/fonts",
        name_some(cjk)));
  }
  if (missing.empty()) return std::nullopt;
  return fmt::format("no installed font has {}, which the PDF cannot show", name_some(missing));
}

}  // namespace warpgauge::report
