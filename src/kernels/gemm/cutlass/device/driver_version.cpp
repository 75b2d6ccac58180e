#include <cuda_runtime_api.h>

/// CUTLASS calls this from release 4.3 on, and the module must not link the driver for it.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("hidden"))) int cuDriverGetVersion(int* version) {
  return cudaDriverGetVersion(version);
}
