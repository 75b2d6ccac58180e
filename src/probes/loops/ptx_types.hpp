#pragma once

// PTX's names for types, and the bits of their values.

#include <cstdint>
#include <string_view>

namespace warpgauge::loops {

/// Of one value: 16 for "f16", 32 for "f16x2" and "tf32", 4 for "s4". 0 if it names no type.
int bits_of(std::string_view type);

bool is_floating(std::string_view type);

/// A packed type gets the value in each of its parts. An integer type takes the whole part.
uint64_t encode(std::string_view type, double value);

/// For "f16", "f32", "f64" and "s32".
double decode(std::string_view type, uint64_t bits);

}  // namespace warpgauge::loops
