#pragma once

// The operands of a form: their names, and what its opcode tells about them.

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

namespace warpgauge::loops {

using Names = std::map<std::string, std::string, std::less<>>;

/// `text` with each word that `names` has replaced. A word after a dot or a % is no name.
std::string renamed(std::string_view text, const Names& names);

bool mentions(std::string_view ptx, std::initializer_list<const char*> names);
bool writes_result(std::string_view ptx);

/// "d, x, a, b" for "fma.rn.f32".
std::string usual_operands(std::string_view opcode);

struct Widths {
  std::string type;     ///< Of `x`: the last that the first instruction to read it names.
  int chain_bits = 32;  ///< Of `x`, `a`, `b`, `c` and `t`.
  int result_bits = 32;
};

/// Of instructions with their operands. The result is as wide as `x`, unless it is d16, d32 or d64.
Widths widths_of(std::string_view ptx);

}  // namespace warpgauge::loops
