#pragma once

// The inputs that no Fill describes.

#include "kernels/attention/cases.hpp"

namespace warpgauge::attention {

OwnGenerator draw_lengths(const Lengths& lengths);

/// Where each sequence starts, and where the last one ends. None is past `total`.
OwnGenerator draw_offsets(const Lengths& lengths, int64_t total);

/// Shuffled, in an order that no seed changes.
OwnGenerator draw_page_table(const DecodeCase& decode);

/// One key among thousands weighs less than the tolerance. So on both sides of each end of what a
/// query sees, some columns of the values are large, and a length that is off by one is caught.
OwnGenerator draw_values(const DecodeCase& decode);

}  // namespace warpgauge::attention
