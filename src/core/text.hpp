#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The trimmed pieces between any of `separators`. Empty pieces are kept.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// `text` with control characters and invalid UTF-8 escaped, so that it is safe on a terminal.
std::string printable(std::string_view text);

/// A user's text for a message: printable, cut short if long, in single quotes.
std::string quote(std::string_view text);

/// One word of a shell command, quoted only if it has to be.
std::string shell_word(std::string_view text);

/// "unknown type 'fp61'; did you mean 'fp16'?", or the valid names if none is close.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& valid);

/// "1.5 GB", in powers of ten.
std::string format_bytes(double size_bytes);

/// "220 KiB", "1.5 MiB": to two digits or a whole number, in powers of two.
std::string format_binary_bytes(double size_bytes);

}  // namespace warpgauge
