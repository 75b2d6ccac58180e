#pragma once

// The fp64 references, which check every element.

#include "kernels/attention/cases.hpp"

namespace warpgauge::attention {

Reference reference_for(const PrefillCase& prefill);
Reference reference_for(const DecodeCase& decode);

}  // namespace warpgauge::attention
