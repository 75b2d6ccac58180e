#pragma once

#include <string>

#include "kernels/quant/formats.hpp"
#include "measure/spec/problem.hpp"

namespace warpgauge::quant {

/// An input of weights with this variance: int8 for blocks, or fp16. The last extent of `bytes`
/// counts bytes. Each factor's sign is random, so the weights have no mean that could grow.
Input random_blocks(std::string name, Format format, Shape bytes, double variance);

}  // namespace warpgauge::quant
