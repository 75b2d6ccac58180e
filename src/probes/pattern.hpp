#pragma once

// The data that bandwidth probes move. Zeros would draw less power, and hide a load that is lost.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace warpgauge {

class ProbeContext;

/// From each word to the next.
constexpr uint32_t kPatternStep = 0x9e3779b1;

__host__ __device__ constexpr uint32_t pattern_word(uint64_t index) {
  return static_cast<uint32_t>(index + 1) * kPatternStep;
}

/// The argument of the kernels in pattern.cubin.cu.
struct PatternJob {
  uint32_t* words;
  int64_t count;
  int* is_wrong;
};

void write_pattern(ProbeContext& context, std::byte* data, int64_t size_bytes);
void clear(ProbeContext& context, std::byte* data, int64_t size_bytes);

/// Throws WrongResult unless every word is right.
void check_pattern(ProbeContext& context, std::byte* data, int64_t size_bytes);

/// Waits for the stream, and throws WrongResult if a kernel has raised this flag.
void check_flag(ProbeContext& context, const int& is_wrong);

}  // namespace warpgauge
