#pragma once

// The parameters of the two benchmarks, and the cases that they describe.

#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/attention/attention.hpp"

namespace warpgauge::attention {

/// Offsets and lengths are int32.
constexpr int64_t kMostTokens = std::numeric_limits<int32_t>::max();

/// The lengths of a batch, evenly spaced and shuffled. No seed changes them.
struct Lengths {
  int64_t batch = 1;
  int64_t shortest = 0;
  int64_t longest = 0;
  int64_t step = 1;  ///< From the rank of one sequence to the next. It is coprime to `batch`.

  [[nodiscard]] constexpr int64_t of(int64_t sequence) const {
    if (batch == 1) return longest;
    return longest - (longest - shortest) * (sequence * step % batch) / (batch - 1);
  }

  /// Of the sequences before this one.
  [[nodiscard]] constexpr int64_t total_before(int64_t sequence) const {
    if (shortest == longest) return sequence * longest;
    int64_t total = 0;
    for (int64_t i = 0; i < sequence; ++i) total += of(i);
    return total;
  }
};

/// How many keys a query sees on each side of its own position.
struct Reach {
  int64_t behind;
  int64_t ahead;
};

constexpr Reach reach_of(const Attention& attention, bool is_causal) {
  const int64_t behind = attention.window > 0 ? attention.window - 1 : kMostTokens;
  return {behind, is_causal ? 0 : behind};
}

/// Sequences are cut off where they pass the totals. Rows after the last sequence are not checked.
struct PrefillCase : Prefill {
  Lengths queries;
  Lengths keys;
};

struct DecodeCase : Decode {
  Lengths keys;
};

std::vector<Parameter> prefill_parameters();
std::vector<Parameter> decode_parameters();

void resolve_prefill(Params& params);
void resolve_decode(Params& params);

/// Each takes resolved parameters, and throws a usage error if they do not go together.
PrefillCase prefill_of(const Params& params);
DecodeCase decode_of(const Params& params);

}  // namespace warpgauge::attention
