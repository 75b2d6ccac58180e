#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

using Shape = std::vector<int64_t>;

constexpr int kMaxRank = 8;

/// Overflow-checked.
int64_t element_count(const Shape& shape);

/// All dimensions but the last, multiplied.
int64_t row_count(const Shape& shape);

/// "16x4096".
std::string to_string(const Shape& shape);

/// "4096x4096", "4096,4096", "4096 4096" or "[4096, 4096]". A dimension may be a range that
/// doubles and includes its end, so "1..6x8" gives 1x8, 2x8, 4x8 and 6x8.
std::vector<Shape> parse_shapes(std::string_view text);

}  // namespace warpgauge
