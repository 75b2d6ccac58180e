#pragma once

#include "kernels/gemm/layers.hpp"

namespace warpgauge::gemm::moe {

enum : int { kX, kIds, kWeights, kW13, kW2, kW13Scale, kW2Scale, kW13Zeros, kW2Zeros };

/// What the reference is to be used with.
Accuracy accuracy_of(const Experts& layer);

/// It takes x as given, so with fp8 weights x must lose nothing by being quantised.
Reference layer_reference(const Experts& layer);

}  // namespace warpgauge::gemm::moe
