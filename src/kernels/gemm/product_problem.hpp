#pragma once

#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

/// For the samples of one implementation. At the power limit the clock swings over tens of
/// milliseconds, so that long samples differ by several percent, and need to be many.
double power_limited_budget_ms(double flops);

/// The largest error among some 10^8 sums of so many terms, each added up in order in fp32 (fp64
/// for fp64), in units of the terms' size.
double summing_loss(DType dtype, int64_t terms);

Problem product_problem(const Product& product);

/// The same output, accuracy and arithmetic, from factors that are stored otherwise.
Problem product_problem(const Product& product, std::vector<Input> inputs, Reference reference);

/// An input of positive factors about `middle`. Neighbours differ by a third on average.
inline Fill scales_about(double middle) {
  return {.scale = static_cast<float>(middle / 4), .offset = static_cast<float>(middle)};
}

/// Values over the whole range of e4m3, as a quantiser leaves them.
constexpr Fill kWholeFp8Range{.scale = 128};

/// Each bit of an int32 is as likely set as not.
constexpr Fill kRandomWords{
    .kind = Fill::Kind::uniform, .offset = -0x1p31F, .limit = int64_t{1} << 32};

}  // namespace warpgauge::gemm
