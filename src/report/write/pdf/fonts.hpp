#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge::report {

/// Asks fontconfig, from which `engine` takes its fonts, about each character of `text`. Throws a
/// usage error if a Chinese, Japanese or Korean one has no font, and warns of any other.
std::optional<std::string> check_fonts(std::string_view text, const std::filesystem::path& engine);

}  // namespace warpgauge::report
