#pragma once

// ggml's block formats. A row of weights is whole blocks, one after another.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace warpgauge::quant {

enum class Format : int32_t { q1_0, tq2_0, q4_0, q4_k, q6_k, q8_0, f16 };

struct FormatInfo {
  const char* name;
  int elements;  ///< In a block.
  int bytes;
  int factors_at;  ///< Where a block's fp16 factors start.
  int factors;
  double mean_square;  ///< Of the weights that random bytes give, with factors of 1.
};

/// f16 has no blocks of its own, and takes the size of the activations'.
constexpr FormatInfo info_of(Format format) {
  switch (format) {
    case Format::q1_0: return {"q1_0", 128, 18, 0, 1, 1};
    case Format::tq2_0: return {"tq2_0", 256, 66, 64, 1, 0.75};
    case Format::q4_0: return {"q4_0", 32, 18, 0, 1, 21.5};
    case Format::q4_k: return {"q4_k", 256, 144, 0, 2, 1333.5 * (77.5 + 1)};
    case Format::q6_k: return {"q6_k", 256, 210, 208, 1, 5461.5 * 341.5};
    case Format::q8_0: return {"q8_0", 32, 34, 0, 1, 5461.5};
    default: return {"f16", 32, 64, 0, 0, 1};
  }
}

inline constexpr std::array kFormats{Format::q1_0, Format::tq2_0, Format::q4_0, Format::q4_k,
                                     Format::q6_k, Format::q8_0,  Format::f16};

constexpr int64_t bytes_of(Format format, int64_t elements) {
  return elements / info_of(format).elements * info_of(format).bytes;
}

std::vector<std::string> format_names();

/// Takes any case, and other names of the same formats. Throws a usage error.
Format parse_format(std::string_view name);

/// The elements in a block of Q8_1, the format of the activations.
constexpr int kBlock = 32;
constexpr int kMostBatch = 8;

}  // namespace warpgauge::quant
