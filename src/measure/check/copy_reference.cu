#include "measure/check/checker.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge {

Reference copy_reference(int64_t count) {
  return element_reference(
      count, [] WG_HOST_DEVICE(const Io& io, int64_t i) { io.expect(0, i, io.in(0, i)); });
}

}  // namespace warpgauge
