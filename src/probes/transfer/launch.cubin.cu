#include "probes/probe.cuh"

namespace warpgauge::transfer {

/// The count shows that each launch saw the one before.
WG_PROBE_KERNEL count_launch(int* launches) {
  wait_for_earlier_kernels();
  ++*launches;
}

}  // namespace warpgauge::transfer
