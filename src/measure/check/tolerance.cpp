#include "measure/check/tolerance.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge {
namespace {

/// The largest relative error of one rounding.
double unit_roundoff(DType dtype) {
  switch (dtype) {
    case DType::fp16: return 0x1p-11;
    case DType::bf16: return 0x1p-8;
    case DType::fp32: return 0x1p-24;
    default: return 0x1p-53;
  }
}

double smallest_normal(DType dtype) {
  if (dtype == DType::fp16) return 0x1p-14;
  return dtype == DType::fp64 ? 0x1p-1022 : 0x1p-126;
}

}  // namespace

Tolerance tolerance_for(const Output& output, const ToleranceOverride& user, Author author) {
  const Accuracy& accuracy = output.accuracy;
  if (!is_floating(output.dtype) || accuracy.roundings == 0) return {};
  // The hardware's exp, rsqrt and division are each good to a few steps, and exp loses one more for
  // each unit of its argument. The errors of a sum add up like a random walk.
  constexpr double kStepsForFunctions = 32;
  const double steps = kStepsForFunctions + std::sqrt(static_cast<double>(accuracy.terms));
  const double arithmetic = std::min(unit_roundoff(output.dtype), unit_roundoff(DType::fp32));
  const double rtol =
      accuracy.roundings * unit_roundoff(output.dtype) + steps * arithmetic + accuracy.loss;
  const double unfused =
      author == Author::us ? 0 : accuracy.unfused_roundings * unit_roundoff(output.dtype);
  return {.rtol = user.rtol.value_or(rtol + unfused),
          .atol = user.atol.value_or(0),
          .smallest_normal = smallest_normal(output.dtype),
          .usual_rtol = user.rtol.value_or(rtol + unfused / 4)};
}

}  // namespace warpgauge
