#pragma once

// The flags of a row, and the notes that put them in words.

#include "core/result.hpp"

namespace warpgauge {

constexpr const char* kBusyNote = "the GPU was busy";
constexpr const char* kLaunchBoundNote = "launch-bound";
constexpr const char* kAboveLimitNote = "above the physical limit";

/// Among a row's throttle reasons.
constexpr const char* kPowerCap = "power_cap";

inline bool is_throttled(const Result& row) {
  return !row.throttled_samples.empty() || !row.throttle_reasons.empty();
}

inline bool is_busy(const Result& row) { return row.flags.contains(RowFlag::busy); }

/// Whether measuring it again on an idle GPU replaces it. Load explains a time, a timeout or a lack
/// of memory, but no wrong result.
inline bool is_spoilt_by_load(const Result& row) {
  return is_busy(row) && row.status != Status::wrong;
}

inline void mark(Result& row, RowFlag flag, const char* note) {
  if (row.flags.insert(flag).second) row.notes.emplace_back(note);
}

inline void mark_busy(Result& row) { mark(row, RowFlag::busy, kBusyNote); }

}  // namespace warpgauge
