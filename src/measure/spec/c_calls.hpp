#pragma once

// Calls as the C API has them.

#include "core/error.hpp"
#include "measure/spec/problem.hpp"
#include "warpgauge/warpgauge.h"

namespace warpgauge {

/// It points into `call`.
wg_call to_c(const Call& call);

/// Of a status other than WG_OK.
ErrorKind error_kind_of(wg_status status);

/// The problem's tensors, contiguous and with null pointers.
Call call_without_data(const Problem& problem);

}  // namespace warpgauge
