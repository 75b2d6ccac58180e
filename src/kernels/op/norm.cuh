#pragma once

// What the norms share. Each scales a row by 1 / sqrt(max(factor x its sum of squares + eps,
// least)).

#include <cfloat>

#include "kernels/op/engine/rows.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {

template <class Real>
struct NormScale {
  Real factor;
  Real eps;
  Real least = 0;

  /// A NaN stays one.
  [[nodiscard]] WG_HOST_DEVICE Real under_the_root(Real squares) const {
    const Real mean = squares * factor + eps;
    return mean < least ? least : mean;
  }
};

template <class Real>
NormScale<Real> rms_scale(const Params& params) {
  if (const double eps = params.real("eps"); std::isnan(eps) || eps < 0)
    throw usage_error("eps must not be negative");
  // The hardware's root takes a subnormal for 0, which would make 0 / 0 of a row of zeros.
  const double eps = params.real("eps") > 0 ? std::max<double>(params.real("eps"), FLT_MIN) : 0;
  return {1 / static_cast<Real>(row_shape(params).back()), static_cast<Real>(eps)};
}

/// For references: the scale of the row whose element i is `value(i)`.
template <class Value>
WG_HOST_DEVICE double scale_of_row(const NormScale<double>& scale, const Team& team, int64_t width,
                                   const Value& value) {
  double squares = 0;
  for (int64_t i = team.first(); i < width; i += team.step()) squares += value(i) * value(i);
  return 1 / sqrt(scale.under_the_root(team.sum(squares)));
}

/// Two chains of multiply-adds, which end sooner than one.
template <int kCount, class Value>
__device__ __forceinline__ void add_squares(Sum& sum, const Value& value) {
  float odd = 0;
  unrolled<kCount>([&](int i) { (i % 2 == 0 ? sum.total : odd) += value(i) * value(i); });
  if (kCount > 1) sum.total += odd;
}

inline Parameter eps_parameter() { return {"eps", 1e-6, "added to the mean of the squares"}; }

inline ShapeRules norm_shapes() { return {.by_model = {hidden_states, attention_heads}}; }

}  // namespace warpgauge::op
