#include "gpu/host/sass.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace warpgauge::sass {
namespace {

std::string take_word(std::string_view& text) {
  const size_t end = std::min(text.find(' '), text.size());
  std::string word(text.substr(0, end));
  text = trim(text.substr(end));
  return word;
}

/// From "/*0070*/ @P0 BRA `(.L_x_1) ;".
std::optional<Instruction> parse_instruction(std::string_view line) {
  const size_t start = line.find("*/");
  const size_t end = line.find(';');
  if (!line.starts_with("/*") || end == std::string_view::npos || start > end) return std::nullopt;
  std::string_view text = trim(line.substr(start + 2, end - start - 2));
  Instruction instruction;
  if (text.starts_with('@')) instruction.predicate = take_word(text);
  instruction.opcode = take_word(text);
  instruction.operands = text;
  return instruction;
}

void resolve_targets(std::vector<Instruction>& code, const std::map<std::string, size_t>& labels) {
  for (Instruction& instruction : code) {
    const std::string& operands = instruction.operands;
    const size_t open = operands.find("`(");
    if (open == std::string::npos || !instruction.fits("BRA|CALL")) continue;
    const auto label = labels.find(operands.substr(open + 2, operands.find(')', open) - open - 2));
    if (label != labels.end()) instruction.target = label->second;
  }
}

bool reads_clock(const Instruction& instruction) { return instruction.fits("SR_CLOCKLO"); }

}  // namespace

bool Instruction::fits(std::string_view pattern) const {
  if (pattern.starts_with("SR_")) return operands.ends_with(pattern);
  const std::vector<std::string> has = split(opcode, ".");
  const auto is_there = [&](const std::string& part) {
    return std::ranges::find(has, part) != has.end();
  };
  return std::ranges::any_of(split(pattern, "|"), [&](const std::string& alternative) {
    const std::vector<std::string> wants = split(alternative, ".");
    return wants.front() == has.front() && std::ranges::all_of(wants, is_there);
  });
}

Listing parse_listing(std::string_view text) {
  constexpr std::string_view kKernelLabel = ".text.";
  Listing listing;
  std::vector<Instruction>* code = nullptr;
  std::map<std::string, size_t> labels;  // They are unique in a cubin.
  for (const std::string& line : split(text, "\n")) {
    if (line.ends_with(':')) {
      const std::string label = line.substr(0, line.size() - 1);
      if (label.starts_with(kKernelLabel)) code = &listing[label.substr(kKernelLabel.size())];
      if (code != nullptr) labels[label] = code->size();
    } else if (auto instruction = parse_instruction(line); instruction && code != nullptr) {
      code->push_back(std::move(*instruction));
    }
  }
  for (auto& [name, instructions] : listing) resolve_targets(instructions, labels);
  return listing;
}

Code timed_loop(Code kernel) {
  Code longest;
  for (size_t end = 1; end <= kernel.size(); ++end) {
    const Instruction& branch = kernel[end - 1];
    const size_t start = branch.target.value_or(end);
    if (!branch.fits("BRA") || start >= end || end - start <= longest.size()) continue;
    const Code loop = kernel.subspan(start, end - start);
    if (std::ranges::any_of(kernel.first(start), reads_clock) &&
        std::ranges::none_of(loop, reads_clock) &&
        std::ranges::any_of(kernel.subspan(end), reads_clock)) {
      longest = loop;
    }
  }
  return longest;
}

int count(Code code, std::string_view pattern) {
  return static_cast<int>(std::ranges::count_if(
      code, [&](const Instruction& instruction) { return instruction.fits(pattern); }));
}

std::string summarise(Code code) {
  std::map<std::string, int> counts;
  for (const Instruction& instruction : code) ++counts[instruction.opcode];
  std::vector<std::pair<int, std::string>> order;
  order.reserve(counts.size());
  for (const auto& [opcode, times] : counts) order.emplace_back(-times, opcode);
  std::ranges::sort(order);
  std::vector<std::string> parts;
  parts.reserve(order.size());
  for (const auto& [times, opcode] : order)
    parts.push_back(times == -1 ? opcode : std::to_string(-times) + " " + opcode);
  return join(parts, ", ");
}

}  // namespace warpgauge::sass
