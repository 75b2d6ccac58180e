#include "models/gguf/signature.hpp"

#include <array>
#include <string>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::gguf {
namespace {

constexpr std::string_view kMagic = "GGUF";
constexpr std::string_view kSwappedMagic = "FUGG";
constexpr const char* kBigEndian =
    "this is a big-endian GGUF file; only little-endian ones are read";

/// These wrote their name as a little-endian number, so it is backwards in the file.
std::string_view old_format_of(std::string_view start) {
  constexpr std::array<std::string_view, 4> kNames{"ggml", "ggmf", "ggjt", "ggla"};
  for (const std::string_view name : kNames) {
    if (start.starts_with(std::string(name.rbegin(), name.rend()))) return name;
  }
  return {};
}

std::string what_it_is(std::string_view start) {
  if (start.empty()) return "it is empty";
  if (const std::string_view old = old_format_of(start); !old.empty()) {
    return fmt::format("it is in the old {} format; convert the model again", old);
  }
  const size_t mark_bytes = start.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0;
  const std::string text = to_lower(trim(start.substr(mark_bytes)));
  if (text.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer; fetch the model with 'git lfs pull'";
  }
  if (text.starts_with("<!doctype html") || text.starts_with("<html")) {
    return "it is an HTML page; download the file itself, not the page about it";
  }
  return fmt::format("it starts with {}, not 'GGUF'", quote(start.substr(0, 16)));
}

}  // namespace

bool has_ggml_magic(std::string_view start) {
  return start.starts_with(kMagic) || start.starts_with(kSwappedMagic) ||
         !old_format_of(start).empty();
}

void check_magic(std::string_view start) {
  // A file that stops inside the magic is cut off, which reading on reports.
  if (!start.empty() && kMagic.starts_with(start.substr(0, kMagicBytes))) return;
  if (start.starts_with(kSwappedMagic)) throw usage_error(kBigEndian);
  throw usage_error("this is not a GGUF file: " + what_it_is(start));
}

void check_version(uint32_t version) {
  if (version == 2 || version == 3) return;
  // Nothing else in a file gives its byte order.
  if (version != 0 && version % (1U << 24U) == 0) throw usage_error(kBigEndian);
  throw usage_error(fmt::format("this is GGUF version {}; only versions 2 and 3 are read{}",
                                version, version == 1 ? ", so convert the model again" : ""));
}

}  // namespace warpgauge::gguf
