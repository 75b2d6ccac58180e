#pragma once

// Reads the tags of HTML, for a caller that writes anew those that it knows.

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge::report {

struct Tag {
  std::string name;  ///< In lower case, as are the names of the attributes.
  bool closes = false;
  std::map<std::string, std::string, std::less<>> attributes;
  size_t length = 0;  ///< In the source.

  /// With &amp; and its like undone. Empty if it is absent.
  [[nodiscard]] std::string attribute(std::string_view key) const;
};

/// The tag that `html` starts with, if it does.
std::optional<Tag> read_tag(std::string_view html);

/// Undoes the escapes that cmark-gfm writes.
std::string unescape_html(std::string_view html);

}  // namespace warpgauge::report
