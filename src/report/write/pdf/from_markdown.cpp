// A user's Markdown for paper. It may hold any HTML, and an engine would run its scripts or fetch
// its addresses. So each tag is written anew with what is known to be harmless, or becomes text.

#include <cmark-gfm-extension_api.h>
#include <cmark-gfm.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "core/utf8.hpp"
#include "report/write/html_parts.hpp"
#include "report/write/pdf/manuscript.hpp"
#include "report/write/pdf/pictures.hpp"
#include "report/write/pdf/table_fit.hpp"

// conda-forge's cmark-gfm-core-extensions.h includes a file that the package lacks.
extern "C" void cmark_gfm_core_extensions_ensure_registered();

namespace warpgauge::report {
namespace {

namespace fs = std::filesystem;

constexpr auto kPlainTags = std::to_array<std::string_view>(
    {"b",      "blockquote", "br",  "caption", "center", "code",  "dd",    "del",
     "div",    "dl",         "dt",  "em",      "hr",     "i",     "ins",   "kbd",
     "li",     "mark",       "ol",  "p",       "pre",    "s",     "small", "span",
     "strong", "sub",        "sup", "tbody",   "tfoot",  "thead", "u",     "ul"});

/// Those that only place or count.
std::string plain_attributes(const Tag& tag) {
  std::string html;
  for (const char* key : {"align", "colspan", "rowspan", "start"}) {
    if (tag.attributes.contains(key))
      html += fmt::format(R"( {}="{}")", key, escape_html(tag.attribute(key)));
  }
  return html;
}

/// A link to another file would lead nowhere from a PDF, so it keeps only its words.
std::string link_tag(const Tag& tag) {
  const std::string address = tag.attribute("href");
  const bool leads_somewhere =
      std::ranges::any_of(std::array{"#", "http://", "https://", "mailto:"},
                          [&](const char* start) { return address.starts_with(start); });
  const std::string id = tag.attribute(tag.attributes.contains("id") ? "id" : "name");
  return fmt::format("<a{}{}>",
                     leads_somewhere ? fmt::format(R"( href="{}")", escape_html(address)) : "",
                     id.empty() ? "" : fmt::format(R"( id="{}")", escape_html(id)));
}

/// As GitHub makes it, so that the file's own links to its headings work.
std::string anchor_of(std::string_view title) {
  std::string anchor;
  for (const unsigned char c : to_lower(trim(title))) {
    if (c == ' ') anchor += '-';
    if (std::isalnum(c) != 0 || c == '-' || c == '_' || c >= 0x80) anchor += static_cast<char>(c);
  }
  return anchor.empty() ? "section" : anchor;
}

/// The level of h1 to h6, or else 0.
int heading_level(std::string_view name) {
  return name.size() == 2 && name[0] == 'h' && name[1] >= '1' && name[1] <= '6' ? name[1] - '0' : 0;
}

class Rewriter {
 public:
  Rewriter(fs::path folder, const PageLayout& layout)
      : folder_(std::move(folder)), layout_(&layout) {}

  Manuscript rewrite(std::string_view html) {
    while (!html.empty()) {
      const std::string_view text = html.substr(0, html.find('<'));
      add_text(text);
      html.remove_prefix(text.size());
      if (!html.empty()) html.remove_prefix(add_markup(html));
    }
    return std::move(made_);
  }

 private:
  /// An element whose opening tag depends on its content, and so is written when it closes.
  struct Open {
    Tag tag;
    size_t start = 0;  ///< In the body.
    std::string text;
  };

  void add_text(std::string_view html) {
    made_.body += html;
    if (heading_) heading_->text += html;
    if (cell_) cell_->text += html;
  }

  /// Returns how much of `html`, which starts with '<', it took.
  size_t add_markup(std::string_view html) {
    constexpr std::string_view kCommentEnd = "-->";
    if (html.starts_with("<!--")) {
      const size_t end = html.find(kCommentEnd);
      return end == std::string_view::npos ? html.size() : end + kCommentEnd.size();
    }
    if (const std::optional<Tag> tag = read_tag(html); tag && add_tag(*tag)) return tag->length;
    add_text("&lt;");
    return 1;
  }

  bool add_tag(const Tag& tag) {
    std::string& body = made_.body;
    if (heading_level(tag.name) > 0) {
      close_heading();
      if (!tag.closes && !table_start_) heading_ = {tag, body.size()};
    } else if (tag.name == "table" || tag.name == "tr" || tag.name == "td" || tag.name == "th") {
      add_table_part(tag);
    } else if (tag.name == "details" || tag.name == "summary") {
      // Paper cannot be unfolded.
      body += tag.closes ? "</div>" : tag.name == "summary" ? R"(<div class="caption">)" : "<div>";
    } else if (tag.name == "img" && !tag.closes) {
      body += embed_picture(tag, folder_, made_);
    } else if (tag.name == "a") {
      body += tag.closes ? "</a>" : link_tag(tag);
    } else if (tag.name == "input" && tag.attribute("type") == "checkbox") {
      body += tag.attributes.contains("checked") ? "<code>[x]</code> " : "<code>[ ]</code> ";
    } else if (std::ranges::find(kPlainTags, tag.name) != kPlainTags.end()) {
      add_plain(tag);
    } else {
      return false;
    }
    return true;
  }

  void add_plain(const Tag& tag) {
    if (tag.name == "tbody" || tag.name == "thead" || tag.name == "tfoot") close_cell();
    made_.body += tag.closes ? fmt::format("</{}>", tag.name)
                             : fmt::format("<{}{}>", tag.name, plain_attributes(tag));
  }

  void close_heading() {
    constexpr int kDeepestListed = 3;
    if (!heading_) return;
    const auto [tag, start, text] = std::move(*heading_);
    heading_.reset();
    std::string id = anchor_of(unescape_html(text));
    if (const int uses = anchors_[id]++; uses > 0) id += fmt::format("-{}", uses);
    std::string& body = made_.body;
    const bool is_title = tag.name == "h1" && made_.opening.empty() &&
                          trim(std::string_view(body).substr(0, start)).empty();
    body.insert(start, fmt::format(R"(<{} id="{}"{}>)", tag.name, id, plain_attributes(tag)));
    body += fmt::format("</{}>", tag.name);
    if (is_title) {
      made_.title = text;
      made_.opening = std::exchange(body, {});
    } else if (const int level = heading_level(tag.name); level <= kDeepestListed) {
      made_.contents.push_back({level, id, text});
    }
  }

  void close_cell() {
    if (!cell_) return;
    const auto [tag, start, text] = std::move(*cell_);
    cell_.reset();
    const std::string_view kind = fit_.add(column_++, unescape_html(text), tag.name == "th");
    made_.body.insert(start,
                      fmt::format(R"(<{} class="{}"{}>)", tag.name, kind, plain_attributes(tag)));
    made_.body += fmt::format("</{}>", tag.name);
  }

  /// A table inside another loses its frame, and its rows join the outer one.
  void add_table_part(const Tag& tag) {
    close_heading();
    close_cell();
    if (tag.name == "table") {
      if (tag.closes && table_start_) {
        made_.body.insert(*table_start_, std::exchange(fit_, {}).tag(*layout_));
        made_.body += "</table>";
        table_start_.reset();
      } else if (!tag.closes && !table_start_) {
        table_start_ = made_.body.size();
      }
    } else if (tag.name == "tr") {
      column_ = 0;
      add_plain(tag);
    } else if (!tag.closes && table_start_) {
      cell_ = {tag, made_.body.size()};
    }
  }

  fs::path folder_;
  const PageLayout* layout_;
  Manuscript made_;
  std::map<std::string, int> anchors_;
  std::optional<Open> heading_;
  std::optional<Open> cell_;  ///< Only inside a table, as a heading is only outside one.
  std::optional<size_t> table_start_;
  TableFit fit_;
  size_t column_ = 0;
};

void require_utf8(std::string_view text, const fs::path& path) {
  for (size_t line = 1; !text.empty();) {
    const char32_t character = take_character(text);
    if (character == '\n') ++line;
    if (character != kBadByte && character != 0) continue;
    throw usage_error(fmt::format("{}:{}: this is not UTF-8; save the file in that encoding",
                                  printable(path.string()), line));
  }
}

/// With any HTML as it was written, so only for the Rewriter.
std::string markdown_as_html(std::string_view markdown) {
  static std::once_flag registered;
  std::call_once(registered, cmark_gfm_core_extensions_ensure_registered);
  const std::shared_ptr<cmark_parser> parser(cmark_parser_new(CMARK_OPT_DEFAULT),
                                             cmark_parser_free);
  for (const char* name : {"autolink", "strikethrough", "table", "tasklist"})
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(name));
  cmark_parser_feed(parser.get(), markdown.data(), markdown.size());
  const std::shared_ptr<cmark_node> document(cmark_parser_finish(parser.get()), cmark_node_free);
  const std::shared_ptr<char> html(cmark_render_html(document.get(), CMARK_OPT_UNSAFE, nullptr),
                                   std::free);
  return html.get();
}

}  // namespace

Manuscript manuscript_of(const fs::path& markdown_file, const PageLayout& layout) {
  const std::string markdown = read_text_file(markdown_file);
  require_utf8(markdown, markdown_file);
  Manuscript manuscript =
      Rewriter(markdown_file.parent_path(), layout).rewrite(markdown_as_html(markdown));
  if (manuscript.title.empty()) manuscript.title = escape_html(markdown_file.stem().string());
  if (manuscript.contents.empty()) return manuscript;
  const int top = std::ranges::min(manuscript.contents, {}, &ContentsEntry::level).level;
  for (ContentsEntry& entry : manuscript.contents) entry.level -= top - 1;
  return manuscript;
}

}  // namespace warpgauge::report
