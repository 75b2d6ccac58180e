#pragma once

#include "gpu/device/types.cuh"

namespace warpgauge::step {

/// GELU's tanh form is x (1 + tanh(this)) / 2.
template <class Real>
WG_HOST_DEVICE Real gelu_argument(Real x) {
  constexpr auto kRootOfTwoOverPi = static_cast<Real>(0.7978845608028654);
  return kRootOfTwoOverPi * x * (1 + static_cast<Real>(0.044715) * x * x);
}

}  // namespace warpgauge::step
