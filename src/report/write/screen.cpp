#include "report/write/screen.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/write/characters.hpp"

namespace warpgauge::report {
namespace {

/// Text that starts far to the right overflows, where it would else run down in a thin strip.
constexpr size_t kLeastRoom = 40;
constexpr size_t kLeastClipped = 16;

/// Where the word at `start` ends. Chinese has no spaces, so its commas end a word too.
size_t end_of_word(std::string_view raw, size_t start) {
  size_t end = std::min(raw.find(' ', start + 1), raw.size());
  for (const std::string_view mark : {"，", "；", "：", "。"}) {
    const size_t at = raw.substr(0, end).find(mark, start);
    if (at != std::string_view::npos) end = at + mark.size();
  }
  return end;
}

/// The bytes of as many whole words as fit in `room`, and of one at least.
size_t fitting_length(std::string_view raw, size_t room) {
  size_t end = 0;
  size_t width = 0;
  while (end < raw.size()) {
    const size_t next = end_of_word(raw, end);
    width += width_of(raw.substr(end, next - end));
    if (width > room && end > 0) break;
    end = next;
  }
  return end;
}

}  // namespace

size_t width_of(std::string_view raw) { return terminal_width(printable(raw)); }

void Screen::write(size_t column, std::string_view raw, std::string_view style) {
  if (raw.empty()) return;
  const std::string safe = printable(raw);
  const size_t start = std::max(column, column_);
  text_.append(start - column_, ' ');
  if (colour_ && !style.empty()) {
    text_.append("\x1b[").append(style).append("m").append(safe).append("\x1b[0m");
  } else {
    text_ += safe;
  }
  column_ = start + terminal_width(safe);
}

void Screen::wrap(size_t column, size_t indent, std::string_view raw, std::string_view style) {
  while (true) {
    const size_t end = fitting_length(raw, kLineWidth - std::min(column, kLineWidth - kLeastRoom));
    write(column, raw.substr(0, end), style);
    if (end == raw.size()) return;
    end_line();
    raw.remove_prefix(raw[end] == ' ' ? end + 1 : end);
    column = std::min(indent, kLineWidth - kLeastRoom);
  }
}

void Screen::clip(size_t column, std::string_view raw, std::string_view style) {
  const size_t room = kLineWidth - std::min(column, kLineWidth - kLeastClipped);
  if (width_of(raw) <= room) return write(column, raw, style);
  write(column, std::string(raw.substr(0, fitting_length(raw, room - 2))) + " …", style);
}

void Screen::end_line() {
  text_ += '\n';
  column_ = 0;
}

void Screen::separate() {
  if (!text_.empty()) end_line();
}

}  // namespace warpgauge::report
