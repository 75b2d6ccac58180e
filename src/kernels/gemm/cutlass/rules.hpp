#pragma once

// Which of the CUTLASS kernels in this build may take a case. Nothing here needs a GPU.

#include <string>
#include <vector>

#include "gpu/host/current_gpu.hpp"
#include "kernels/gemm/convolution.hpp"
#include "kernels/gemm/cutlass/offers.hpp"
#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm::offers {

template <class Kind>
struct Choice {
  Kind kernel;
  int swizzle = 1;
  std::vector<std::string> notes;  ///< The first names the kernel.
};

/// Whether the build has kernels of the family.
bool is_built(Family family);

// Each reads only the card's capability and has_wgmma, and gives the newest family and the widest
// tile first. If no kernel can take the case, it throws an unsupported error with the rule that the
// case breaks.

std::vector<Choice<Gemm>> choose(const Product& product, const GpuLimits& gpu);
std::vector<Choice<Conv>> choose(const Convolution& convolution, const GpuLimits& gpu);

}  // namespace warpgauge::gemm::offers
