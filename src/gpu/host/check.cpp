#include "gpu/host/check.hpp"

#include "core/error.hpp"
#include "core/format.hpp"

namespace warpgauge {

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // An error that is not a fault would otherwise be reported twice.
  const ErrorKind kind =
      status == cudaErrorMemoryAllocation ? ErrorKind::out_of_memory : ErrorKind::failed;
  throw Error(kind, fmt::format("{} ({}) while {}", cudaGetErrorString(status),
                                cudaGetErrorName(status), doing));
}

bool context_is_alive() { return cudaDeviceSynchronize() == cudaSuccess; }

}  // namespace warpgauge
