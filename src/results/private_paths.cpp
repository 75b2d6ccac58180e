#include "results/private_paths.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace warpgauge::report {
namespace {

/// What stands around a path in a message, a command or a list of arguments.
constexpr std::string_view kAround = " \t\r\n'\"`()[]{}<>,;:=";

constexpr std::array<std::string_view, 20> kExtensions{
    "py",   "ipynb", "cu",  "cuh", "c",   "cc",  "cpp",  "h",   "hpp", "so",
    "json", "jsonl", "csv", "tsv", "txt", "log", "gguf", "ptx", "pt",  "safetensors"};

bool has_usual_extension(std::string_view word) {
  while (word.ends_with('.')) word.remove_suffix(1);
  const std::string_view name = word.substr(word.rfind('/') + 1);
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::count(kExtensions, to_lower(name.substr(dot + 1))) > 0;
}

bool is_rooted(std::string_view word) {
  // Neither "/" for a division, nor "//" or "/*" for a comment.
  if (word.starts_with('/')) return word.find_first_not_of("/*") == 1;
  const bool is_in_home = word.starts_with('~') && word.find_first_of("0123456789") != 1;
  return is_in_home || word.starts_with("./") || word.starts_with("../");
}

std::string_view word_at(std::string_view text, size_t at) {
  return text.substr(at, text.find_first_of(kAround, at) - at);
}

/// A path in quotes ends with them. Any other goes on past spaces if a word soon after has more of
/// it, as in "/home/ann/My Secret Project/k.py".
size_t end_of_path(std::string_view text, size_t start) {
  if (start > 0 && std::string_view("'\"`").find(text[start - 1]) != std::string_view::npos) {
    const size_t close = text.find_first_of(std::string{text[start - 1], '\n'}, start);
    if (close != std::string_view::npos && text[close] != '\n') return close;
  }
  constexpr size_t kMostWordsInAName = 3;
  size_t end = start + word_at(text, start).size();
  if (has_usual_extension(word_at(text, start))) return end;
  for (size_t next = end, words = 1; next < text.size() && text[next] == ' '; ++words) {
    const std::string_view word = word_at(text, next + 1);
    if (words > kMostWordsInAName || word.empty() || is_rooted(word)) break;
    next += 1 + word.size();
    if (word.find('/') == std::string_view::npos) continue;
    end = next;
    words = 0;
    if (has_usual_extension(word)) break;
  }
  return end;
}

}  // namespace

std::string last_name(std::string_view path) {
  while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) path.remove_suffix(1);
  const size_t slash = path.rfind('/');
  const std::string_view folder = path.substr(0, slash);
  const std::string_view name = path.substr(slash + 1);
  // These are named after their user.
  if (name.starts_with("torchinductor_")) return "torchinductor";
  const bool is_home = slash != std::string_view::npos &&
                       (folder.ends_with("/home") || to_lower(folder).ends_with("/users") ||
                        (folder == "/scratch" && !has_usual_extension(name)));
  return std::string(is_home ? "~" : name);
}

std::string without_folders(std::string_view text) {
  if (text.find('/') == std::string_view::npos) return std::string(text);
  std::string kept;
  for (size_t at = 0; at < text.size();) {
    std::string_view word = word_at(text, at);
    const bool is_of_file_address = word.starts_with("///");
    const bool is_of_web_address = word.starts_with("//") && !is_of_file_address;
    // A compiler's option has its path attached: -I/home/ann/include.
    const bool is_option = word.starts_with('-') && word.find('/') == 2;
    const bool is_path =
        word.find('/') != std::string_view::npos && !is_of_web_address &&
        (is_of_file_address || is_option || is_rooted(word) || has_usual_extension(word));
    if (is_path) {
      if (is_option) kept += word.substr(0, 2);
      word = text.substr(at, end_of_path(text, at) - at);
      // "/tmp" or the "/title" of a closing tag has no folder to lose.
      kept += word.rfind('/') == 0 ? std::string(word) : last_name(word);
    } else {
      if (word.empty()) word = text.substr(at, 1);
      kept += word;
    }
    at += word.size();
  }
  return kept;
}

}  // namespace warpgauge::report
