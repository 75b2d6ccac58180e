#pragma once

// GGUF models on disk: one file, or the parts of a split one.

#include <filesystem>
#include <optional>

#include "models/model.hpp"

namespace warpgauge::gguf {

bool has_extension(const std::filesystem::path& file);

/// By its magic or its extension. A pipe is left unread.
bool is_gguf(const std::filesystem::path& file);

/// A file of the one model that `folder` holds. Throws a usage error if it holds several.
std::optional<std::filesystem::path> find_in(const std::filesystem::path& folder);

/// The model of a file, which may be any part of a split one. Errors name the file.
Model load(const std::filesystem::path& file);

}  // namespace warpgauge::gguf
