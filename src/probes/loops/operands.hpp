#pragma once

// What can be told about an instruction's operands from its opcode.

#include <string>
#include <string_view>

namespace warpgauge::loops {

/// "d, x, a, b" for "fma.rn.f32".
std::string usual_operands(std::string_view opcode);

struct Widths {
  std::string type;     ///< Of `x`: the last that the first instruction names.
  int chain_bits = 32;  ///< Of `x`, `a`, `b`, `c` and `t`.
  int result_bits = 32;
};

/// Of instructions with their operands. The result is as wide as `x`, unless it is d16, d32 or d64.
Widths widths_of(std::string_view ptx);

}  // namespace warpgauge::loops
