#pragma once

#include <cstdint>
#include <string_view>

namespace warpgauge {

constexpr int64_t kKiB = int64_t{1} << 10;
constexpr int64_t kMiB = int64_t{1} << 20;
constexpr int64_t kGiB = int64_t{1} << 30;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

/// Size arithmetic. Each throws a usage error where the result does not fit in 64 bits.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);

/// A whole number, which may have a unit ("4096", "32_000", "64KiB", "1.5 GB") or be "2^20".
int64_t parse_integer(std::string_view text);

/// A finite number, whatever the locale.
double parse_real(std::string_view text);

/// on, off, true, false, yes, no, 1 or 0, in any case.
bool parse_switch(std::string_view text);

/// Seconds from "90", "90s", "500ms", "10m" or "1h". It must be positive.
double parse_duration_s(std::string_view text);

}  // namespace warpgauge
