#pragma once

#include <vector>

#include "gpu/host/handles.hpp"
#include "measure/spec/tensor.hpp"

namespace warpgauge {

/// The first few elements of the first few rows of a tensor on the GPU, after the stream's work.
/// Empty if one is not finite, which a results file could not hold.
std::vector<std::vector<double>> read_corner(const Tensor& tensor, const Stream& stream);

}  // namespace warpgauge
