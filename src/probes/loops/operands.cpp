#include "probes/loops/operands.hpp"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "core/format.hpp"
#include "core/text.hpp"
#include "probes/loops/ptx_types.hpp"

namespace warpgauge::loops {
namespace {

/// Operands, and the instructions that take them. Any other takes "d, x, a".
constexpr std::pair<const char*, const char*> kUsual[] = {
    {"d, x", "abs neg not cnot rcp sqrt rsqrt sin cos lg2 ex2 tanh brev mov movmatrix"},
    {"d, x, a, b",
     "fma mad mad24 sad prmt dp4a dp2a shf slct vadd2 vadd4 vsub2 vsub4 vavrg2 vavrg4 vabsdiff2 "
     "vabsdiff4 vmin2 vmin4 vmax2 vmax4 vset2 vset4 vmad"},
    {"d, a, x", "div rem"},  // The work on a constant divisor would be done once.
    {"d, x, i32", "shl shr"},
    {"d32, x", "popc clz bfind"},
    {"d, x, a, b, 0x96", "lop3"},
    {"d, x, i32, 24", "bfe"},
    {"d, x, a, 4, 8", "bfi"},
    {"d, a, b, x", "fns"},
    {"d, x, 1, 31, -1", "shfl"},
    {"d32, x, -1", "redux match"},
    {"", "fence membar"},
};

std::vector<std::string> types_in(std::string_view opcode) {
  std::vector<std::string> parts = split(opcode, ".");
  std::erase_if(parts, [](const std::string& part) { return bits_of(part) == 0; });
  return parts;
}

/// A value of eight bits lives in a register of 32.
int register_bits(std::string_view type) { return bits_of(type) < 16 ? 32 : bits_of(type); }

}  // namespace

std::string renamed(std::string_view text, const Names& names) {
  const auto is_in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '%' || c == ':';
  };
  std::string result;
  while (!text.empty()) {
    const auto length =
        static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    const std::string_view word = text.substr(0, std::max<size_t>(length, 1));
    // The video instructions pick bytes, as in "a.b0".
    const auto name = names.find(word.substr(0, word.find('.')));
    result += name == names.end() ? std::string(word)
                                  : name->second + std::string(word.substr(name->first.size()));
    text.remove_prefix(word.size());
  }
  return result;
}

bool mentions(std::string_view ptx, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names,
                             [&](const char* name) { return renamed(ptx, {{name, ""}}) != ptx; });
}

bool writes_result(std::string_view ptx) { return mentions(ptx, {"d", "d16", "d32", "d64"}); }

std::string usual_operands(std::string_view opcode) {
  const std::vector<std::string> parts = split(opcode, ".");
  const std::vector<std::string> types = types_in(opcode);
  const auto has = [&](const char* part) { return std::ranges::find(parts, part) != parts.end(); };
  if (parts.front() == "cvt" && types.size() == 2) {
    const bool packs_two = types.front().ends_with("x2") && !types.back().ends_with("x2");
    const int bits = register_bits(types.front());
    return fmt::format("d{}, x{}", bits == register_bits(types.back()) ? "" : std::to_string(bits),
                       packs_two ? ", a" : "");
  }
  if (has("wide") && !types.empty()) {
    const int bits = 2 * bits_of(types.back());
    return parts.front() == "mad" ? fmt::format("d{0}, x, a, i{0}", bits)
                                  : fmt::format("d{}, x, a", bits);
  }
  if (parts.front() == "atom")
    return fmt::format("d, [{}], x{}", has("shared") ? "s" : "g", has("cas") ? ", a" : "");
  for (const auto& [operands, names] : kUsual) {
    const std::vector<std::string> listed = split(names, " ");
    if (std::ranges::find(listed, parts.front()) != listed.end()) return operands;
  }
  return "d, x, a";
}

Widths widths_of(std::string_view ptx) {
  const std::vector<std::string> instructions = split(ptx, ";");
  auto reader = std::ranges::find_if(
      instructions, [](const std::string& text) { return mentions(text, {"x", "w"}); });
  if (reader == instructions.end()) reader = instructions.begin();
  const std::vector<std::string> words = split(*reader, " \t\r\n");
  const std::vector<std::string> types =
      types_in(words.front().starts_with('@') && words.size() > 1 ? words[1] : words.front());
  // The b16 of ldmatrix and its kin is an element of a fragment, whose registers have 32 bits.
  const bool is_fragment = ptx.find(".m8n8") != std::string_view::npos;
  Widths widths{types.empty() || is_fragment ? "b32" : types.back()};
  widths.chain_bits = widths.result_bits = register_bits(widths.type);
  for (const std::string& word : split(ptx, " \t\n;,{}|")) {
    if (word == "d16" || word == "d32" || word == "d64")
      widths.result_bits = std::stoi(word.substr(1));
  }
  return widths;
}

}  // namespace warpgauge::loops
