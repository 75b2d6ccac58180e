#pragma once

// A user's own form of PTX.

#include <string>

#include "probes/loops/compiled_loops.hpp"
#include "probes/loops/form.hpp"

namespace warpgauge::instruction {

constexpr const char* kCustomBenchmark = "instruction/custom";

struct CustomForm {
  loops::Form form;
  loops::CompiledLoops loops;
};

/// From sm_90 on it has the "a" that allows the instructions of that architecture alone.
std::string custom_arch_name(int capability);

/// The table's form if it has one of that name. Any other gets the first way of chaining that the
/// assembler does not fold. Throws a usage error with the compiler's message for bad PTX.
CustomForm compile_custom(const std::string& ptx, int capability);

}  // namespace warpgauge::instruction
