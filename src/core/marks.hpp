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

/// Whether measuring it again on an idle GPU replaces it. Load explains a time, a timeout or a lack
/// of memory, but no wrong result.
inline bool is_spoilt_by_load(const Result& row) {
  return is_busy(row) && row.status != Status::wrong;
}

inline void mark_busy(Result& row) {
  if (!is_busy(row)) row.notes.emplace_back(kBusyNote);
}

}  // namespace warpgauge
