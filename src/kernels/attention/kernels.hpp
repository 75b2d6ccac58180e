#pragma once

// The launches behind prefill_kernel() and decode_kernel(), which have checked the case.

#include "kernels/attention/attention.hpp"

namespace warpgauge::attention {

/// The kernels add up a few positions in 32 bits.
constexpr int64_t kMostTokens = int64_t{1} << 29;

/// The query heads that a block of the decode kernel takes, and the blocks that share out a cache.
constexpr int kDecodeRows = 16;
constexpr int kMostDecodeBlocks = 512;

void launch_hopper_prefill(const Prefill& prefill, const Call& call);
void launch_portable_prefill(const Prefill& prefill, const Call& call);

int64_t decode_workspace_bytes(const Decode& decode);
void launch_decode(const Decode& decode, const Call& call);

}  // namespace warpgauge::attention
