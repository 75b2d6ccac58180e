#pragma once

// What a row says about the state of the card while it was measured.

#include <algorithm>

#include "core/result.hpp"

namespace warpgauge {

/// On every row that was measured while another process had the GPU.
constexpr const char* kBusyNote = "the GPU was busy";

/// Among a row's throttle reasons.
constexpr const char* kPowerCap = "power_cap";

inline bool is_busy(const Result& row) { return std::ranges::count(row.notes, kBusyNote) > 0; }

inline void mark_busy(Result& row) {
  if (!is_busy(row)) row.notes.emplace_back(kBusyNote);
}

}  // namespace warpgauge
