#pragma once

// The reference's routing. It asks whether the implementation's experts are a right choice, and
// then works with those.

#include "kernels/step/check/noise.cuh"
#include "kernels/step/check/sample.cuh"
#include "kernels/step/step.hpp"

namespace warpgauge::step::noise {

struct Route {
  Sample sample;
  int64_t first_row;  ///< Of the layer, among those of kExpertIds.
  int64_t experts;
  int64_t top_k;
  bool renormalize;
  double spread;
  const Noisy* logits;  ///< [rows, experts].
  int32_t* ids;         ///< [rows, top_k]. Each is in range, even if the output's is not.
  Noisy* shares;        ///< [rows, top_k].

  WG_HOST_DEVICE void operator()(const Io& io, int64_t n) const {
    const int64_t first = (first_row + sample.row(io, n)) * top_k;
    const Noisy* own = logits + n * experts;
    int32_t* chosen = ids + n * top_k;
    for (int64_t j = 0; j < top_k; ++j) {
      const double id = io.out(kExpertIds, first + j);
      chosen[j] = id >= 0 && id < static_cast<double>(experts) ? static_cast<int32_t>(id) : 0;
    }
    const double deviations = kDeviations * spread * slack_of(io, kStates);
    double total = 0;
    double variance = 0;  // Of the total.
    for (int64_t e = 0; e < experts; ++e) {
      bool is_chosen = false;
      for (int64_t j = 0; j < top_k; ++j) is_chosen = is_chosen || chosen[j] == e;
      for (int64_t j = 0; j < top_k && !is_chosen; ++j) {
        const Noisy rival = own[chosen[j]];
        if (own[e].value - rival.value > deviations * sqrt(own[e].variance + rival.variance))
          io.reject(kExpertIds, first + j, static_cast<double>(e));
      }
      if (renormalize && !is_chosen) continue;
      total += exp(own[e].value);
      variance += square(exp(own[e].value)) * own[e].variance;
    }
    for (int64_t j = 0; j < top_k; ++j) {
      const Noisy logit = own[chosen[j]];
      const double share = exp(logit.value) / total;
      // Its own logit counts by (1 - share)^2, and each other by the square of its share.
      const double relative =
          fmax((1 - 2 * share) * logit.variance + variance / square(total), 0.0);
      shares[n * top_k + j] = rounded({share, kShared * square(share) * relative});
    }
  }
};

struct CombineExperts {
  int64_t hidden;
  int64_t top_k;
  const Noisy* from;  ///< [rows, top_k, hidden].
  const Noisy* shares;
  Noisy* to;

  WG_HOST_DEVICE void operator()(const Io& /*io*/, int64_t i) const {
    Noisy sum{};
    for (int64_t slot = i / hidden * top_k; slot < (i / hidden + 1) * top_k; ++slot) {
      const Noisy y = from[slot * hidden + i % hidden];
      const Noisy term = times(y, shares[slot].value);
      sum.value += term.value;
      sum.variance += term.variance + square(y.value) * shares[slot].variance;
    }
    to[i] = rounded(sum);
  }
};

}  // namespace warpgauge::step::noise
