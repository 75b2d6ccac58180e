// From what a user gives as a model to a preset or a file.

#include <filesystem>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/config_reader.hpp"
#include "models/gguf/files.hpp"
#include "models/gguf/signature.hpp"
#include "models/model.hpp"
#include "models/presets.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kConfigName = "config.json";

bool has_json_extension(const fs::path& path) {
  return to_lower(path.extension().string()) == ".json";
}

/// Links are not followed: in the Hugging Face cache, config.json is a link to a file named by
/// hash.
std::string name_from_path(const fs::path& file) {
  // Only .json is an extension, since a name such as "llama-3.1-8b" has a dot of its own.
  if (to_lower(file.filename().string()) != kConfigName) {
    return (has_json_extension(file) ? file.stem() : file.filename()).string();
  }
  std::error_code ignored;
  const fs::path folder = fs::absolute(file, ignored).lexically_normal().parent_path();
  // The cache keeps a model in models--OWNER--NAME/snapshots/HASH.
  const std::string cached = folder.parent_path().parent_path().filename().string();
  if (folder.parent_path().filename() == "snapshots" && cached.starts_with("models--")) {
    return cached.substr(cached.rfind("--") + 2);
  }
  return (folder.has_filename() ? folder.filename() : file.stem()).string();
}

Model read_model_file(const fs::path& file) {
  if (gguf::is_gguf(file)) return gguf::load(file);
  const std::string text = read_text_file(file);
  if (gguf::has_ggml_magic(text)) {
    throw usage_error(printable(file.string()) + ": a GGUF model is read from a file, not a pipe");
  }
  Model model = with_context(printable(file.string()), [&] { return read_config(text); });
  model.name = name_from_path(file);
  return model;
}

fs::path model_file_in(const fs::path& folder) {
  fs::path config = folder / kConfigName;
  if (std::error_code ignored; fs::exists(config, ignored)) return config;
  return gguf::find_in(folder).value_or(config);
}

}  // namespace

Model load_model(std::string_view name_or_path) {
  const fs::path path(name_or_path);
  std::error_code ignored;
  const bool exists = fs::exists(path, ignored);
  if (std::optional<Model> preset = find_preset(name_or_path)) {
    if (exists) {
      preset->notes.push_back(
          fmt::format("this is the preset; give ./{} for the one on disk", name_or_path));
    }
    return *preset;
  }
  if (!exists && !path.has_parent_path() && !has_json_extension(path) &&
      !gguf::has_extension(path)) {
    throw usage_error(unknown_name("model", name_or_path, preset_names()));
  }
  if (const auto preset = find_preset(path.filename().string()); preset && !exists) {
    // Most likely a name on the Hugging Face hub, such as Qwen/Qwen3-8B.
    throw usage_error(fmt::format("cannot find {}; did you mean the preset '{}'?",
                                  quote(name_or_path), preset->name));
  }
  return read_model_file(fs::is_directory(path, ignored) ? model_file_in(path) : path);
}

}  // namespace warpgauge
