#include "core/error.hpp"
#include "kernels/attention/attention.hpp"

namespace warpgauge::attention {

Kernel prefill_kernel(const Prefill& /*prefill*/) {
  throw unsupported_error("this build has no kernel for prefill");
}

Kernel decode_kernel(const Decode& /*decode*/) {
  throw unsupported_error("this build has no kernel for decode");
}

}  // namespace warpgauge::attention
