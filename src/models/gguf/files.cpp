#include "models/gguf/files.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/gguf/header.hpp"
#include "models/gguf/reader.hpp"
#include "models/gguf/signature.hpp"

namespace warpgauge::gguf {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxParts = 10'000;

/// Which part of a model a file is, counted from 1.
struct Part {
  int64_t number = 1;
  int64_t count = 1;

  bool operator==(const Part&) const = default;

  [[nodiscard]] std::string suffix() const { return fmt::format("-{:05}-of-{:05}", number, count); }
};

std::string name_of(const fs::path& file) { return printable(file.string()); }

/// The file's name without .gguf, and without the suffix of a part.
std::string model_name(const fs::path& file) {
  constexpr std::string_view kPattern = "-#####-of-#####";
  std::string name = (has_extension(file) ? file.stem() : file.filename()).string();
  std::string shape = name;
  std::ranges::replace_if(shape, [](char c) { return c >= '0' && c <= '9'; }, '#');
  if (shape.ends_with(kPattern) && shape != kPattern) name.resize(name.size() - kPattern.size());
  return name;
}

Header read_file(const fs::path& file, int64_t limit_bytes) {
  std::error_code ignored;
  // Opening a pipe would wait for its writer.
  if (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored)) {
    throw usage_error(name_of(file) + " is not a regular file");
  }
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  if (!stream) throw usage_error(system_failure("read", file));
  return with_context(name_of(file),
                      [&] { return read_header(stream, stream.tellg(), limit_bytes); });
}

Part part_of(const Header& header, const fs::path& file) {
  return with_context(name_of(file), [&] {
    // Merging the parts leaves the keys, with a count of 0.
    const int64_t count = header.size("split.count");
    if (count <= 1) return Part{};
    if (count > kMaxParts) {
      throw usage_error(fmt::format("split.count is {}, over the limit of {}", count, kMaxParts));
    }
    const int64_t index = header.size("split.no");
    if (index >= count) {
      throw usage_error(fmt::format("split.no is {}, but split.count is only {}", index, count));
    }
    return Part{.number = index + 1, .count = count};
  });
}

/// The file of the part `wanted`, beside `file`, which is the part `given`.
fs::path find_part(const fs::path& file, Part given, Part wanted) {
  std::string name = file.filename().string();
  const size_t start = name.rfind(given.suffix());
  if (start == std::string::npos) {
    throw usage_error(fmt::format(
        "{}: this is part {} of {}, and the others cannot be found unless its name ends in {}.gguf",
        name_of(file), given.number, given.count, given.suffix()));
  }
  fs::path other = file.parent_path() / name.replace(start, given.suffix().size(), wanted.suffix());
  if (std::error_code ignored; !fs::exists(other, ignored)) {
    throw usage_error(fmt::format("{}: part {} of {} is missing: there is no {} beside it",
                                  name_of(file), wanted.number, wanted.count, quote(name)));
  }
  return other;
}

Header read_part(const fs::path& file, Part wanted, int64_t limit_bytes) {
  Header header = read_file(file, limit_bytes);
  if (const Part found = part_of(header, file); found != wanted) {
    throw usage_error(fmt::format("{}: its keys say that it is part {} of {}, not {} of {}",
                                  name_of(file), found.number, found.count, wanted.number,
                                  wanted.count));
  }
  return header;
}

void add_part(Header& whole, Header part) {
  whole.tensors.merge(part.tensors);
  if (!part.tensors.empty()) {
    const auto& [name, tensor] = *part.tensors.begin();
    throw usage_error(place("tensor", name, tensor.offset) + ": an earlier part has it too");
  }
  if (std::ssize(whole.tensors) > kMaxTensors) {
    throw usage_error(fmt::format("the parts have over the limit of {} tensors", kMaxTensors));
  }
  whole.header_bytes += part.header_bytes;
  whole.missing_bytes = checked_add(whole.missing_bytes, part.missing_bytes);
}

/// The keys of the first part, which alone has the model's, and the tensors of them all.
Header read_parts(const fs::path& file, Part given) {
  const Part first{.number = 1, .count = given.count};
  Header whole = read_part(find_part(file, given, first), first, kMaxHeaderBytes);
  int64_t later_values = 0;
  for (Part next{.number = 2, .count = given.count}; next.number <= next.count; ++next.number) {
    const fs::path other = find_part(file, given, next);
    Header part = read_part(other, next, kMaxHeaderBytes - whole.header_bytes);
    for (const auto& [name, value] : part.keys)
      later_values += std::max<int64_t>(1, std::ssize(value.numbers));
    with_context(name_of(other), [&] {
      if (later_values > kMaxKeptNumbers) {
        throw usage_error(fmt::format("the later parts have over the limit of {} keys and integers",
                                      kMaxKeptNumbers));
      }
      add_part(whole, std::move(part));
    });
  }
  with_context(name_of(file), [&] {
    const int64_t stated = whole.size("split.tensors.count");
    if (stated == 0 || stated == std::ssize(whole.tensors)) return;
    throw usage_error(fmt::format("the {} parts have {} tensors, but split.tensors.count is {}",
                                  given.count, whole.tensors.size(), stated));
  });
  return whole;
}

/// A vision projector comes beside its model, and macOS leaves a "._NAME" beside each file.
bool is_model_file(const fs::path& file) {
  const std::string name = to_lower(file.filename().string());
  return has_extension(file) && !name.starts_with('.') && name.find("mmproj") == std::string::npos;
}

}  // namespace

bool has_extension(const fs::path& file) { return to_lower(file.extension().string()) == ".gguf"; }

bool is_gguf(const fs::path& file) {
  if (has_extension(file)) return true;
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return false;
  std::string start(kMagicBytes, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), kMagicBytes);
  return has_ggml_magic(start);
}

std::optional<fs::path> find_in(const fs::path& folder) {
  std::map<std::string, fs::path> first_files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_model_file(*entry) || entry->is_directory(error)) continue;
    fs::path& first = first_files.try_emplace(model_name(*entry), *entry).first->second;
    first = std::min(first, entry->path());
  }
  if (first_files.empty()) return std::nullopt;
  const fs::path& first = first_files.begin()->second;
  if (first_files.size() == 1) return first;
  throw usage_error(fmt::format("{} holds {} GGUF models; give one of them, such as {}",
                                name_of(folder), first_files.size(),
                                quote(first.filename().string())));
}

Model load(const fs::path& file) {
  Header header = read_file(file, kMaxHeaderBytes);
  const Part part = part_of(header, file);
  if (part.count > 1) header = read_parts(file, part);
  const fs::path first = part.count > 1 ? find_part(file, part, {.count = part.count}) : file;
  return with_context(name_of(first), [&] {
    Model model = read_model(header);
    model.name = model_name(file);
    // Ollama names a file by its hash.
    if (model.name.starts_with("sha256-") && !header.text("general.name").empty()) {
      model.name = printable(header.text("general.name"));
    }
    return model;
  });
}

}  // namespace warpgauge::gguf
