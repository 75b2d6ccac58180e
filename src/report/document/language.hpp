#pragma once

// The language of reports. The code holds the English, which is also the key to each translation
// in data/report/LANGUAGE/. Text that has no translation stays as it is.

#include <optional>
#include <string>
#include <string_view>

#include "core/format.hpp"

namespace warpgauge::report {

enum class Language { en, zh };

/// Throws a usage error.
Language parse_language(std::string_view text);

/// While it lives, this thread writes reports in `language`.
class InLanguage {
 public:
  explicit InLanguage(Language language);
  InLanguage(const InLanguage&) = delete;
  InLanguage& operator=(const InLanguage&) = delete;
  ~InLanguage();

 private:
  Language before_;
};

/// For HTML: "en" or "zh-Hans".
std::string_view language_tag();

/// Nothing in English, or if text.json lacks it.
std::optional<std::string_view> find_translation(std::string_view english);

/// A report's own words, and never a user's.
inline std::string tr(std::string_view english) {
  return std::string(find_translation(english).value_or(english));
}

/// The same, formatted. A translation may reorder the arguments: "{1} {0}".
template <class First, class... Rest>
std::string tr(std::string_view english, const First& first, const Rest&... rest) {
  return fmt::vformat(find_translation(english).value_or(english),
                      fmt::make_format_args(first, rest...));
}

/// From names.json: a metric's name without its unit, or that of a parameter or a finding.
std::optional<std::string_view> find_name(std::string_view name);

/// From recorded.json: a note, finding, reason or warning, which results hold in English with
/// their figures filled in.
std::string tr_recorded(std::string_view english);

}  // namespace warpgauge::report
