#pragma once

// Machine code, as nvdisasm lists it.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge::sass {

struct Instruction {
  std::string predicate;  ///< "@!P0", or empty.
  std::string opcode;     ///< With its modifiers: "LDG.E.64".
  std::string operands;
  std::optional<size_t> target;  ///< The instruction that a branch or a call goes to.

  /// Whether it has the base and all the modifiers of `pattern`: "LDG.64" fits "LDG.E.64.CONSTANT".
  /// A pattern may give alternatives, as in "LDC|ULDC", or a special register that it reads.
  [[nodiscard]] bool fits(std::string_view pattern) const;
};

using Code = std::span<const Instruction>;

/// By kernel. A subroutine is part of the kernel that calls it.
using Listing = std::map<std::string, std::vector<Instruction>, std::less<>>;

Listing parse_listing(std::string_view text);

/// The longest loop that lies between two readings of the clock and holds none, with its closing
/// branch. Empty if there is no such loop.
Code timed_loop(Code kernel);

int count(Code code, std::string_view pattern);

/// "16 LDG.E.64, BRA": the most frequent first.
std::string summarise(Code code);

}  // namespace warpgauge::sass
