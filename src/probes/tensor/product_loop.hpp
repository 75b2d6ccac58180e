#pragma once

#include <string>

#include "probes/loops/loop.hpp"
#include "probes/tensor/product.hpp"

namespace warpgauge::tensor {

/// "m16n8k16.f32.f16", "sp.m16n8k32.f32.f16", "m16n8k256.s32.b1.and".
std::string name_of(const Product& product);

/// mma.sync into `chains` accumulators in turn. It leaves each one's registers in `outputs`.
loops::Loop warp_loop(const Product& product, int chains);

/// wgmma into one accumulator, waiting after each or after a whole round.
loops::Loop group_loop(const Product& product, bool waits_for_each);

}  // namespace warpgauge::tensor
