#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <span>

#include "gpu/host/handles.hpp"

namespace warpgauge::health {

/// A word is `bits`, with bits drawn from its address flipped if there is a `key`. Those find two
/// addresses that share a cell, which a constant cannot.
struct WordPattern {
  uint64_t bits = 0;
  uint64_t key = 0;
};

struct Damage {
  unsigned long long words = 0;
  // Of the one that was found first.
  uint64_t address = 0;
  uint64_t expected = 0;
  uint64_t found = 0;
};

/// Adds the words that are not `held` to `damage`, unless that is null, and writes `next`.
void launch_pass(const DeviceBuffer& buffer, WordPattern held, WordPattern next, Damage* damage,
                 cudaStream_t stream);

/// Writes patterns to all of the buffers, and reads each back after the last buffer has it. Throws
/// WrongResult with the count of bad words and the first. `between` is called after each pass.
void test_patterns(std::span<const DeviceBuffer> buffers, cudaStream_t stream,
                   const std::function<void()>& between);

}  // namespace warpgauge::health
