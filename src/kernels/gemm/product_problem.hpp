#pragma once

#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

/// For the samples of one implementation. The power limit takes tens of milliseconds to act.
constexpr double kPowerLimitedBudgetMs = 250;

Problem product_problem(const Product& product);

}  // namespace warpgauge::gemm
