#pragma once

#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

/// For the samples of one implementation. The power limit takes tens of milliseconds to act.
constexpr double kPowerLimitedBudgetMs = 250;

/// The relative error that tensor cores add to a sum of so many terms. They truncate it to fp32
/// once for every 32 bytes of factors, and those errors have one sign. They do not take fp32
/// itself.
double truncation_loss(DType dtype, int64_t terms);

Problem product_problem(const Product& product);

}  // namespace warpgauge::gemm
