#pragma once

#include <vector>

#include "measure/spec/problem.hpp"

namespace warpgauge {

/// A reference made of several, each for a part or a property of the outputs.
inline Reference in_turn(const std::vector<Reference>& parts) {
  return {[parts](const CheckIo& io, cudaStream_t stream) {
            for (const Reference& part : parts) part.on_device(io, stream);
          },
          [parts](const CheckIo& io) {
            for (const Reference& part : parts) part.on_host(io);
          }};
}

}  // namespace warpgauge
