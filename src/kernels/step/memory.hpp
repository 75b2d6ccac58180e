#pragma once

// The memory that a model needs, and how much of it a card has room to check.

#include <cstdint>

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// With the table of embeddings in bf16, unless the head serves as that.
int64_t weight_bytes_of(const Step& step, bool is_tied);

/// As a server keeps it: a layer with a window holds only that many tokens.
int64_t cache_bytes_of(const Step& step);

/// The most of its first layers that can be run and checked in `memory_bytes`. It may be 0.
/// The fused kernel needs a second, repacked copy of the weights.
int64_t layers_that_fit(const Step& step, int64_t memory_bytes, bool with_fused);

}  // namespace warpgauge::step
