#include "gpu/host/code_cache.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <optional>
#include <sstream>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "gpu/host/nvrtc.hpp"
#include "gpu/host/toolkit.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

/// FNV-1a, which is the same in every build.
uint64_t hash_of(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

/// An entry is a line with the hash of the rest and the size of the cubin, the cubin, and the
/// listing.
std::string heading_of(std::string_view body, size_t cubin_bytes) {
  return fmt::format("{} {:016x}\n", cubin_bytes, hash_of(body) + cubin_bytes);
}

std::optional<CompiledCode> read_entry(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string entry = content.str();
  const std::string_view body = std::string_view(entry).substr(entry.find('\n') + 1);
  const size_t cubin_bytes = std::strtoull(entry.c_str(), nullptr, 10);
  if (cubin_bytes > body.size() || !entry.starts_with(heading_of(body, cubin_bytes)))
    return std::nullopt;
  return CompiledCode{std::string(body.substr(0, cubin_bytes)),
                      std::string(body.substr(cubin_bytes))};
}

/// An entry's time is that of its last use.
void drop_unused_entries(const fs::path& folder) {
  const auto oldest = fs::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->last_write_time(ignored) < oldest) fs::remove(entry->path(), ignored);
  }
}

bool write_entry(const fs::path& path, const CompiledCode& code) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  drop_unused_entries(path.parent_path());
  const std::string body = code.cubin + code.listing;
  try {
    write_text_file(path, heading_of(body, code.cubin.size()) + body);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// The listing is mostly padding.
std::string squeezed(std::string text) {
  const auto rest = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(rest.begin(), rest.end());
  return text;
}

}  // namespace

CompiledCode compile_and_list(const std::string& source, const std::string& arch) {
  const fs::path path = cache_folder() / "cubins" /
                        fmt::format("{}-{}-{:016x}", nvrtc_version(), arch, hash_of(source));
  std::optional<CompiledCode> code = read_entry(path);
  if (code && !code->listing.empty()) {
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return *code;
  }
  if (!code) code = {compile_cubin(source, arch)};
  try {
    code->listing = squeezed(disassemble(code->cubin));
  } catch (const Error& error) {
    code->why_no_listing = error.what();
  }
  write_entry(path, *code);
  return *code;
}

}  // namespace warpgauge
