#pragma once

// 4-bit weights as a checkpoint has them, for references.

#include "kernels/gemm/layers.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::gemm {

constexpr int kPerWord = 8;

struct PackedWeights {
  W4a16 p;
  const uint32_t* qweight;
  const void* scales;
  const uint32_t* qzeros;

  [[nodiscard]] WG_HOST_DEVICE double at(int64_t l, int64_t j) const {
    const auto nibble = [](uint32_t word, int64_t place) {
      return static_cast<int>(word >> (4 * place) & 15U);
    };
    const int64_t scale = l / p.group * p.n + j;
    const int64_t column = j % kPerWord;
    int steps = 0;
    if (p.packing == Packing::gptq) {
      // The zero point wraps, as in AutoGPTQ 0.7.
      steps = nibble(qweight[l / kPerWord * p.n + j], l % kPerWord) -
              (nibble(qzeros[scale / kPerWord], column) + 1) % 16;
    } else {
      const int64_t place = column / 2 + column % 2 * 4;
      steps = nibble(qweight[(l * p.n + j) / kPerWord], place) -
              nibble(qzeros[scale / kPerWord], place);
    }
    return steps * read_element(scales, p.dtype, scale);
  }
};

}  // namespace warpgauge::gemm
