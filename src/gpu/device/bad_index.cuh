#pragma once

#include <cstdint>

namespace warpgauge {

/// `flag` is LaunchContext::bad_index.
__device__ inline void report_bad_index(int32_t* flag) {
  if (flag == nullptr) __trap();
  *flag = 1;
}

}  // namespace warpgauge
