#pragma once

#include <cstdint>

#include "kernels/step/tensors.hpp"

namespace warpgauge::step::noise {

struct Noisy;

/// Rows times one layer's matrix, or each times its own expert's.
struct Multiplication {
  Noisy* from;  ///< Its variances grow by what quantising it adds.
  Noisy* to;
  int64_t rows;                      ///< Of `to`.
  int64_t repeats = 1;               ///< So many rows of `to` come from each row of `from`.
  const int32_t* experts = nullptr;  ///< By row of `to`.
};

Reference multiplication(const Step& step, Linear linear, int64_t layer, const Multiplication& job);

}  // namespace warpgauge::step::noise
