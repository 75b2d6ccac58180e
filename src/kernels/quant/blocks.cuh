#pragma once

// What the bytes of a block mean, one element at a time. The reference is built on these.

#include <cmath>
#include <cstdint>

#include "gpu/device/types.cuh"
#include "kernels/quant/formats.hpp"

namespace warpgauge::quant {

template <Format kFormat>
using FormatTag = std::integral_constant<Format, kFormat>;

/// Calls `action` with the format as a type.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Action>
WG_HOST_DEVICE __forceinline__ void with_format(Format format, const Action& action) {
  switch (format) {
    case Format::q1_0: return action(FormatTag<Format::q1_0>{});
    case Format::tq2_0: return action(FormatTag<Format::tq2_0>{});
    case Format::q4_0: return action(FormatTag<Format::q4_0>{});
    case Format::q4_k: return action(FormatTag<Format::q4_k>{});
    case Format::q6_k: return action(FormatTag<Format::q6_k>{});
    case Format::q8_0: return action(FormatTag<Format::q8_0>{});
    default: return action(FormatTag<Format::f16>{});
  }
}

WG_HOST_DEVICE inline float half_at(const uint8_t* bytes) {
  return __half2float(*reinterpret_cast<const __half*>(bytes));
}

/// Its value is step x code - offset. Both floats are exact.
struct Weight {
  float step;
  int code;
  float offset = 0;
};

struct ScaleAndMin {
  int scale;
  int min;
};

/// Of part `j` of a Q4_K block. Sixteen values of six bits share twelve bytes.
WG_HOST_DEVICE inline ScaleAndMin scale_and_min(const uint8_t* block, int j) {
  const uint8_t* s = block + 4;
  if (j < 4) return {s[j] % 64, s[j + 4] % 64};
  return {s[j + 4] % 16 + s[j - 4] / 64 * 16, s[j + 4] / 16 + s[j] / 64 * 16};
}

WG_HOST_DEVICE inline const uint8_t* block_at(Format format, const uint8_t* row, unsigned column) {
  return row + bytes_of(format, column);
}

template <Format kFormat>
WG_HOST_DEVICE __forceinline__ Weight weight_at(const uint8_t* row, unsigned column) {
  const uint8_t* block = block_at(kFormat, row, column);
  const unsigned i = column % info_of(kFormat).elements;
  const float d = half_at(block + info_of(kFormat).factors_at);
  if constexpr (kFormat == Format::q1_0) {
    return {2 * d, block[2 + i / 8] >> i % 8 & 1, d};
  } else if constexpr (kFormat == Format::tq2_0) {
    return {d, block[i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3, d};
  } else if constexpr (kFormat == Format::q4_0) {
    return {d, block[2 + i % 16] >> i / 16 * 4 & 15, 8 * d};
  } else if constexpr (kFormat == Format::q4_k) {
    const ScaleAndMin part = scale_and_min(block, static_cast<int>(i / 32));
    return {d * static_cast<float>(part.scale),
            block[16 + i / 64 * 32 + i % 32] >> i / 32 % 2 * 4 & 15,
            half_at(block + 2) * static_cast<float>(part.min)};
  } else if constexpr (kFormat == Format::q6_k) {
    const int low = block[i / 128 * 64 + i % 64] >> i / 64 % 2 * 4 & 15;
    const int high = block[128 + i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3;
    return {d * static_cast<float>(static_cast<int8_t>(block[192 + i / 16])), low + 16 * high - 32};
  } else if constexpr (kFormat == Format::q8_0) {
    return {d, static_cast<int8_t>(block[2 + i])};
  } else {
    return {half_at(block + size_t{2} * i), 1};
  }
}

/// How a block of Q8_1 rounds its values. It is in fp32, as in ggml's CPU code, and every kernel
/// and the reference use it, so that they agree on each tie.
class Quantiser {
 public:
  WG_HOST_DEVICE explicit Quantiser(float largest)
      : step_(largest / 127), inverse_(step_ > 0 ? 1 / step_ : 0) {}

  [[nodiscard]] WG_HOST_DEVICE int code(float value) const {
    return static_cast<int>(roundf(value * inverse_));
  }
  [[nodiscard]] WG_HOST_DEVICE __half d() const { return __float2half(step_); }
  [[nodiscard]] WG_HOST_DEVICE __half s(int sum_of_codes) const {
    return __float2half(step_ * static_cast<float>(sum_of_codes));
  }

 private:
  float step_;
  float inverse_;
};

struct alignas(4) ActivationBlock {
  __half d;
  __half s;
  int8_t codes[kBlock];
};

WG_HOST_DEVICE inline ActivationBlock quantise_block(const float* values) {
  float largest = 0;
  for (int i = 0; i < kBlock; ++i) largest = fmaxf(largest, fabsf(values[i]));
  const Quantiser quantiser(largest);
  ActivationBlock block{};
  int sum = 0;
  for (int i = 0; i < kBlock; ++i) {
    block.codes[i] = static_cast<int8_t>(quantiser.code(values[i]));
    sum += block.codes[i];
  }
  block.d = quantiser.d();
  block.s = quantiser.s(sum);
  return block;
}

}  // namespace warpgauge::quant
