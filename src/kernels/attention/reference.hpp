#pragma once

// The fp64 references, which check every element, and the inputs that no Fill describes.

#include "kernels/attention/cases.hpp"

namespace warpgauge::attention {

Reference reference_for(const PrefillCase& prefill);
Reference reference_for(const DecodeCase& decode);

OwnGenerator draw_lengths(const Lengths& lengths);

/// Where each sequence starts, and where the last one ends. None is past `total`.
OwnGenerator draw_offsets(const Lengths& lengths, int64_t total);

}  // namespace warpgauge::attention
