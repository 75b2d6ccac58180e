#pragma once

#include "kernels/attention/cases.hpp"

namespace warpgauge::attention {

Problem prefill_problem(const PrefillCase& prefill);
Problem decode_problem(const DecodeCase& decode);

}  // namespace warpgauge::attention
