#include "measure/check/tolerance.hpp"

#include <algorithm>
#include <cmath>

namespace warpgauge {

Tolerance tolerance_for(const Output& output, const ToleranceOverride& user, Author author) {
  const Accuracy& accuracy = output.accuracy;
  if (!is_floating(output.dtype) || accuracy.roundings == 0) return {};
  const NumberFormat format = format_of(output.dtype);
  // The hardware's exp, rsqrt and division are each good to a few steps, and exp loses one more for
  // each unit of its argument. The errors of a sum add up like a random walk.
  constexpr double kStepsForFunctions = 32;
  const double steps = kStepsForFunctions + std::sqrt(static_cast<double>(accuracy.terms));
  const double arithmetic = std::min(format.roundoff(), format_of(DType::fp32).roundoff());
  const double rtol = accuracy.roundings * format.roundoff() + steps * arithmetic + accuracy.loss;
  const double unfused = author == Author::us ? 0 : accuracy.unfused_roundings * format.roundoff();
  return {.rtol = user.rtol.value_or(rtol + unfused),
          .atol = user.atol.value_or(0),
          .smallest_normal = std::ldexp(1.0, format.min_exponent),
          .usual_rtol = user.rtol.value_or(rtol + unfused / 4)};
}

}  // namespace warpgauge
