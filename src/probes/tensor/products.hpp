#pragma once

// The table of matrix instructions.

#include <string>
#include <vector>

#include "probes/tensor/product.hpp"

namespace warpgauge::tensor {

const std::vector<Product>& warp_products();

/// The sums and operands of wgmma, such as "f32.f16".
std::vector<std::string> group_types();

Product group_product(const std::string& types, int n, bool a_is_shared);

}  // namespace warpgauge::tensor
