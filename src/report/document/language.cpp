#include "report/document/language.hpp"

#include <fmt/args.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/data_files.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

Language& current_language() {
  thread_local Language language = Language::en;
  return language;
}

using Dictionary = std::map<std::string, std::string, std::less<>>;

Dictionary read_dictionary(std::string_view name) {
  return parse_json(data_file(fmt::format("report/zh/{}.json", name))).get<Dictionary>();
}

std::optional<std::string_view> look_up(const Dictionary& dictionary, std::string_view key) {
  const auto found = dictionary.find(key);
  if (found == dictionary.end()) return std::nullopt;
  return found->second;
}

/// A sentence with a gap for each {} of its English.
class Pattern {
 public:
  Pattern(std::string_view english, std::string translation)
      : length_(english.size()), translation_(std::move(translation)) {
    constexpr std::string_view kGap = "{}";
    for (size_t gap = english.find(kGap); gap != std::string_view::npos; gap = english.find(kGap)) {
      pieces_.emplace_back(english.substr(0, gap));
      english.remove_prefix(gap + kGap.size());
    }
    pieces_.emplace_back(english);
  }

  /// What `text` has in each gap, if it is this sentence.
  [[nodiscard]] std::optional<std::vector<std::string_view>> match(std::string_view text) const {
    if (!text.starts_with(pieces_.front())) return std::nullopt;
    text.remove_prefix(pieces_.front().size());
    std::vector<std::string_view> gaps;
    if (pieces_.size() == 1) return text.empty() ? std::optional(gaps) : std::nullopt;
    if (!text.ends_with(pieces_.back())) return std::nullopt;
    text.remove_suffix(pieces_.back().size());
    for (size_t i = 1; i + 1 < pieces_.size(); ++i) {
      const size_t at = text.find(pieces_[i]);
      if (at == std::string_view::npos) return std::nullopt;
      gaps.push_back(text.substr(0, at));
      text.remove_prefix(at + pieces_[i].size());
    }
    gaps.push_back(text);
    return gaps;
  }

  [[nodiscard]] size_t length() const { return length_; }
  [[nodiscard]] const std::string& translation() const { return translation_; }

 private:
  size_t length_;
  std::vector<std::string> pieces_;
  std::string translation_;
};

/// The longest first, since a short one may match a part of it.
std::vector<Pattern> read_patterns() {
  std::vector<Pattern> patterns;
  for (const auto& [english, translation] : read_dictionary("recorded")) {
    patterns.emplace_back(english, translation);
  }
  std::ranges::sort(patterns, std::greater{}, [](const Pattern& pattern) {
    return std::pair<size_t, std::string_view>(pattern.length(), pattern.translation());
  });
  return patterns;
}

const std::vector<Pattern>& recorded_patterns() {
  static const std::vector<Pattern> patterns = read_patterns();
  return patterns;
}

/// A gap may hold a phrase, which may have gaps of its own.
template <int kDepth>
std::string translate_recorded(std::string_view text) {
  if constexpr (kDepth > 0) {
    for (const Pattern& pattern : recorded_patterns()) {
      const auto gaps = pattern.match(text);
      if (!gaps) continue;
      fmt::dynamic_format_arg_store<fmt::format_context> filled;
      for (const std::string_view gap : *gaps)
        filled.push_back(translate_recorded<kDepth - 1>(gap));
      return fmt::vformat(pattern.translation(), filled);
    }
  }
  return std::string(text);
}

}  // namespace

Language parse_language(std::string_view text) {
  std::string tag = to_lower(trim(text));
  // As in a locale: zh_CN.UTF-8.
  tag = tag.substr(0, tag.find('.'));
  std::ranges::replace(tag, '_', '-');
  if (tag == "en" || tag.starts_with("en-")) return Language::en;
  if (tag == "zh" || tag == "zh-cn" || tag == "zh-hans") return Language::zh;
  throw usage_error("there is no translation for " + quote(text) +
                    "; the languages are en and zh (Simplified Chinese)");
}

InLanguage::InLanguage(Language language) : before_(std::exchange(current_language(), language)) {}

InLanguage::~InLanguage() { current_language() = before_; }

std::string_view language_tag() { return current_language() == Language::zh ? "zh-Hans" : "en"; }

std::optional<std::string_view> find_translation(std::string_view english) {
  if (current_language() == Language::en) return std::nullopt;
  static const Dictionary text = read_dictionary("text");
  return look_up(text, english);
}

std::optional<std::string_view> find_name(std::string_view name) {
  if (current_language() == Language::en) return std::nullopt;
  static const Dictionary names = read_dictionary("names");
  return look_up(names, name);
}

std::string tr_recorded(std::string_view english) {
  constexpr int kMostDepth = 5;
  if (current_language() == Language::en) return std::string(english);
  return translate_recorded<kMostDepth>(english);
}

}  // namespace warpgauge::report
