#pragma once

// The parameters that a probe sweeps, and the values that it gives them.

#include <cstdint>
#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"
#include "measure/spec/settings.hpp"

namespace warpgauge {

Parameter swept(std::string name, std::vector<std::string> choices);
Parameter swept(std::string name, std::string help, IntegerRange range);

/// Both ends, and `per_octave` even steps from each power of two to the next, as far as whole
/// multiples of `multiple` allow.
std::vector<int64_t> octaves(int64_t first, int64_t last, int64_t per_octave = 1,
                             int64_t multiple = 1);

/// Each number from `first` to `last`.
std::vector<int64_t> counting(int64_t first, int64_t last);

/// octaves() as the settings change it, within what `size` allows.
std::vector<int64_t> sweep_sizes(const Parameter& size, int64_t first, int64_t last,
                                 int64_t per_octave, const Settings& settings);

}  // namespace warpgauge
