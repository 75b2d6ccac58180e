// Our own parser, since no library for HTML is in both Debian and conda-forge.

#include "report/write/pdf/html_tags.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.hpp"

namespace warpgauge::report {
namespace {

/// Removes and returns what comes before any of `stops`.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

void skip(std::string_view& text, std::string_view any_of) {
  text.remove_prefix(std::min(text.find_first_not_of(any_of), text.size()));
}

bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_value(std::string_view& text) {
  skip(text, " \t\n");
  if (!take(text, '=')) return {};
  skip(text, " \t\n");
  for (const std::string_view mark : {"\"", "'"}) {
    if (!take(text, mark.front())) continue;
    const std::string_view value = take_until(text, mark);
    take(text, mark.front());
    return value;
  }
  return take_until(text, " \t\n>");
}

}  // namespace

std::string Tag::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? "" : unescape_html(found->second);
}

std::optional<Tag> read_tag(std::string_view html) {
  // No tag holds another, which also keeps a file of unfinished ones from taking quadratic time.
  std::string_view rest = html.substr(0, html.find('<', 1));
  const size_t room = rest.size();
  if (!take(rest, '<')) return std::nullopt;
  Tag tag{.closes = take(rest, '/')};
  tag.name = to_lower(take_until(rest, " \t\n/>"));
  for (skip(rest, " \t\n/"); !take(rest, '>'); skip(rest, " \t\n/")) {
    if (rest.empty()) return std::nullopt;
    const std::string key = to_lower(take_until(rest, " \t\n/>="));
    tag.attributes.try_emplace(key, take_value(rest));
  }
  tag.length = room - rest.size();
  return tag;
}

std::string unescape_html(std::string_view html) {
  constexpr std::array<std::pair<std::string_view, char>, 5> kEscapes{
      {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&#x27;", '\''}}};
  std::string text;
  for (text = take_until(html, "&"); !html.empty(); text += take_until(html, "&")) {
    const auto* escape = std::ranges::find_if(
        kEscapes, [&](const auto& each) { return html.starts_with(each.first); });
    text += escape == kEscapes.end() ? '&' : escape->second;
    html.remove_prefix(escape == kEscapes.end() ? 1 : escape->first.size());
  }
  return text;
}

}  // namespace warpgauge::report
