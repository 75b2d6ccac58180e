#pragma once

#include "gpu/device/ptx.cuh"

namespace warpgauge {

/// wait_for_earlier_kernels() with its steps the other way round. The next kernel's blocks are then
/// spread evenly, where several waiting kernels would crowd each one's blocks onto a few SMs. That
/// pays in a kernel of one wave that is bound by its instructions.
__device__ inline void wait_then_let_the_next_start() {
  WG_SINCE_SM90(asm volatile("griddepcontrol.wait;" :: : "memory"));
  WG_SINCE_SM90(asm volatile("griddepcontrol.launch_dependents;"));
}

}  // namespace warpgauge
