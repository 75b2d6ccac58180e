#pragma once

#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::step {

std::vector<Params> decode_cases(SizeClass size_class, DType dtype);
std::vector<Params> prefill_cases(SizeClass size_class, DType dtype);

}  // namespace warpgauge::step
