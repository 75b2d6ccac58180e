#pragma once

// The first bytes of a file: whether it is a GGUF that can be read, and what it is otherwise.

#include <cstdint>
#include <string_view>

namespace warpgauge::gguf {

constexpr int64_t kMagicBytes = 4;

/// Whether `start` has the magic of GGUF, or of a format that GGUF replaced.
bool has_ggml_magic(std::string_view start);

/// Each throws a usage error that names what the file is instead.
void check_magic(std::string_view start);
void check_version(uint32_t version);

}  // namespace warpgauge::gguf
