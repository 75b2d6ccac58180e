#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <optional>

namespace warpgauge {

struct Grid;

/// How many of the grid's blocks an SM can hold at once.
int resident_blocks(const void* kernel, const Grid& grid);

struct Occupancy {
  int registers_per_thread = 0;
  double percent = 0;  ///< Of an SM's warps, with as many blocks as fit.
};

/// Of the main kernel that `enqueue` puts on `stream`: the one whose threads, over all its
/// launches, hold the most registers. Nothing is run. It is absent if the calls cannot be captured,
/// or launch no kernel of this library.
std::optional<Occupancy> find_occupancy(cudaStream_t stream, const std::function<void()>& enqueue);

}  // namespace warpgauge
