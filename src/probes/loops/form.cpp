#include "probes/loops/form.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "gpu/host/grid.hpp"
#include "probes/loops/operands.hpp"
#include "probes/loops/ptx_types.hpp"

namespace warpgauge::loops {
namespace {

constexpr int kGuards = 4;
constexpr int kPageBytes = 4096;
constexpr std::array kValueNames{"x", "a", "b", "c"};
/// For each form and lane: those four, a true guard, and the 1 of an integer operand of any width.
constexpr int kSlots = 6;

int offset_of(size_t form, int slot) {
  return static_cast<int>((form * kSlots + slot) * kWarpSize * sizeof(uint64_t));
}

/// Makes the result the next operand, by moves that cost nothing where the widths allow. Of a wider
/// result it takes the high half, or the assembler would not compute that.
std::string closing_moves(std::string_view ptx, int result_bits, int chain_bits) {
  if (result_bits == chain_bits) return "";
  if (result_bits == 64)
    return chain_bits == 32 ? "mov.b64 {_, x}, d;" : "mov.b64 {_, t32}, d; mov.b32 {x, _}, t32;";
  if (chain_bits == 16) return "mov.b32 {x, _}, d;";
  // Clearing the high half costs an instruction after fp8, and saves one after any other result.
  const bool is_fp8 = ptx.find(".e4m3x2.") != std::string_view::npos ||
                      ptx.find(".e5m2x2.") != std::string_view::npos;
  if (chain_bits == 32)
    return is_fp8 ? "{ .reg .b16 unset; mov.b32 x, {d, unset}; }" : "cvt.u32.u16 x, d;";
  return std::string(result_bits == 16 ? "cvt.u32.u16 t32, d;" : "mov.b32 t32, d;") +
         "mov.b64 {_, tmp}, x; mov.b64 x, {t32, tmp};";
}

/// One chain's registers and steps.
class Chain {
 public:
  Chain(const Form& form, size_t form_index, int index, bool is_alone)
      : form_(form),
        form_index_(form_index),
        index_(index),
        widths_(widths_of(spelled_out(form))),
        text_(spelled_out(form)),
        roams_(is_alone && text_.starts_with("atom.global")) {
    if (form.chaining == Chaining::modifier) {
      const std::string type =
          is_floating(widths_.type) ? widths_.type : "s" + std::to_string(widths_.chain_bits);
      text_ = renamed(text_, {{"d", "t"}}) + (type.starts_with("bf16")
                                                  ? " fma.rn." + type + " d, t, a, b;"
                                                  : " add." + type + " d, t, a;");
    }
    crosses_ = mentions(text_, {"w"});
  }

  [[nodiscard]] std::string setup() const {
    const int bits = widths_.chain_bits;
    std::string text = fmt::format(
        ".reg .b{0} x{1}_<2>, t{1}; .reg .b{2} d{1}; .reg .b16 h{1}; .reg .b32 r{1}; .reg .b64 "
        "l{1}; .reg .pred p{1};\n",
        bits, index_, widths_.result_bits);
    for (int i = 0; i < (crosses_ ? 2 : 1); ++i)
      text += fmt::format("ld.volatile.global.b{} x{}_{}, [values + {}];\n", bits, index_, i,
                          offset_of(form_index_, 0));
    return text + renamed(form_.setup, names(0)) + "\n";
  }

  [[nodiscard]] std::string step(int number) const {
    const bool is_guarded = form_.chaining == Chaining::guarded ||
                            (form_.chaining == Chaining::modifier && !is_floating(widths_.type));
    std::string text;
    for (const std::string& instruction : split(text_, ";")) {
      if (instruction.find_first_not_of('}') == std::string::npos) {
        text += instruction;
        continue;
      }
      text += (is_guarded && writes_result(instruction) ? fmt::format("@guard{} ", number % kGuards)
                                                        : "") +
              instruction + "; ";
    }
    return renamed(text + closing_moves(text_, widths_.result_bits, widths_.chain_bits),
                   names(number));
  }

  [[nodiscard]] std::string finish() const {
    return fmt::format(
        "mad.wide.u32 wide, tid, 8, outputs; st.volatile.global.b{} [wide], x{}_0;\n",
        widths_.chain_bits, index_);
  }

 private:
  /// With `w`, two registers take turns at holding the newest value.
  [[nodiscard]] Names names(int number) const {
    const auto own = [&](const char* prefix) { return prefix + std::to_string(index_); };
    const auto value = [&](int age) {
      return fmt::format("x{}_{}", index_, crosses_ ? (number + age) % 2 : 0);
    };
    Names map{
        {"x", value(0)},
        {"w", value(1)},
        {"d", widths_.result_bits == widths_.chain_bits ? value(1) : own("d")},
        {"t", own("t")},
        {"t16", own("h")},
        {"t32", own("r")},
        {"t64", own("l")},
        {"p", own("p")},
        {"s", "shared_place"},
        {"g", roams_ ? fmt::format("global_place + {}", number * kPageBytes) : "global_place"}};
    for (const char* name : {"a", "b", "c", "i16", "i32", "i64"})
      map[name] = fmt::format("{}_{}", name, form_index_);
    for (const char* name : {"d16", "d32", "d64"}) map[name] = map["d"];
    return map;
  }

  const Form& form_;
  size_t form_index_;
  int index_;
  Widths widths_;
  std::string text_;
  bool roams_;  ///< Each step has another line, since one alone may be near to the SM or far.
  bool crosses_ = false;
};

/// Each lane loads its own copy of everything, or the work would move to the uniform datapath.
std::string shared_setup(const std::vector<Form>& forms) {
  // `setting` threads in a row share a place in memory. In global memory, a warp has lines of its
  // own.
  std::string text = fmt::format(
      ".reg .pred guard<{0}>; .reg .b32 shared_place; .reg .b64 global_place; mad.wide.u32 values, "
      "lane, 8, values;\n"
      "mad.lo.u32 shared_place, tid, 8, pool; st.shared.b64 [shared_place], 0; "
      "barrier.sync.aligned 0;\n"
      "div.u32 tmp, tid, setting; mad.lo.u32 shared_place, tmp, {1}, pool;\n"
      "{{ .reg .b32 first; rem.u32 first, gid, setting; sub.u32 first, gid, first;"
      "and.b32 tmp, first, -32; mad.wide.u32 global_place, tmp, 8, scratch;"
      "and.b32 tmp, first, 31; div.u32 tmp, tmp, setting; mad.wide.u32 global_place, tmp, {1}, "
      "global_place; }}\n",
      kGuards, widths_of(spelled_out(forms.front())).chain_bits / 8);
  for (int guard = 0; guard < kGuards; ++guard)
    text += fmt::format("ld.volatile.global.b32 tmp, [values + {}]; setp.ne.b32 guard{}, tmp, 0;\n",
                        offset_of(0, 4), guard);
  for (size_t f = 0; f < forms.size(); ++f) {
    const auto load = [&](const std::string& name, int bits, int slot) {
      text += fmt::format(".reg .b{0} {1}_{2}; ld.global.b{0} {1}_{2}, [values + {3}];\n", bits,
                          name, f, offset_of(f, slot));
    };
    for (int slot = 1; slot < 4; ++slot)
      load(kValueNames.at(slot), widths_of(spelled_out(forms[f])).chain_bits, slot);
    for (const int bits : {16, 32, 64}) load(fmt::format("i{}", bits), bits, 5);
  }
  return text;
}

uint64_t parse_value(const std::string& type, const std::string& text) {
  if (!to_lower(text).starts_with("0x")) return encode(type, parse_real(text));
  uint64_t bits = 0;
  const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16);
  const int width = bits_of(type);
  if (error != std::errc() || end != text.data() + text.size() ||
      std::bit_width(bits) > static_cast<unsigned>(width))
    throw usage_error(
        fmt::format("{} is not a hexadecimal number of up to {} bits", quote(text), width));
  return bits;
}

}  // namespace

std::string name_of(const Form& form) {
  if (!form.name.empty()) return form.name;
  std::vector<std::string> opcodes;
  for (const std::string& instruction : split(form.ptx, ";")) {
    if (!instruction.empty()) opcodes.push_back(split(instruction, " \t").front());
  }
  return join(opcodes, "+");
}

std::string spelled_out(const Form& form) {
  std::string text(trim(form.ptx));
  if (text.ends_with(';')) text = trim(text.substr(0, text.size() - 1));
  const bool is_bare = text.find_first_of(" \t\n;") == std::string::npos;
  return std::string(trim(is_bare ? text + " " + usual_operands(text) : text)) + ";";
}

bool could_be_modifier(const Form& form) {
  const std::string text = spelled_out(form);
  const Widths widths = widths_of(text);
  return text.substr(text.find(' ') + 1) == "d, x;" && widths.result_bits == widths.chain_bits;
}

Loop chain_loop(const std::vector<Form>& forms, int chains, int stretch) {
  Loop loop{.label = name_of(forms.front()),
            .setup = shared_setup(forms),
            .expected = forms.front().expected};
  std::vector<Chain> all;
  for (int i = 0; i < chains; ++i) {
    const size_t form = i % forms.size();
    loop.setup += all.emplace_back(forms[form], form, i, chains == 1).setup();
    loop.finish += all.back().finish();
    loop.oldest_arch = std::max(loop.oldest_arch, forms[form].oldest_arch);
  }
  const Widths widths = widths_of(spelled_out(forms.front()));
  loop.may_pair = chains > 1 && widths.chain_bits == 16 && widths.result_bits == 16;
  // Its third is even, as `w` needs.
  const int length = 6 * std::clamp(16 / chains, 2, 8) * (loop.may_pair ? 2 : 1) * stretch;
  for (int number = 0; number < length; ++number) {
    for (int i = 0; i < chains; ++i) {
      // A step is one instruction of each form.
      if (i % forms.size() == 0) loop.steps.emplace_back();
      loop.steps.back() += all[i].step(number);
    }
  }
  return loop;
}

std::vector<uint64_t> chain_values(const std::vector<Form>& forms, const Params& given) {
  std::vector<uint64_t> values;
  for (const Form& form : forms) {
    const Widths widths = widths_of(spelled_out(form));
    // These keep a chain away from zero, subnormals and infinity, where emulations take other
    // paths.
    const double start = is_floating(widths.type)
                             ? 1.5
                             : std::ldexp(1.3, std::max(bits_of(widths.type), 8) /
                                                       (widths.type.ends_with("x2") ? 2 : 1) -
                                                   3);
    std::array<uint64_t, kSlots> slots{
        encode(widths.type, start), encode(widths.type, 1), 0, encode(widths.type, 1), 1, 1};
    for (size_t i = 0; i < kValueNames.size(); ++i) {
      const char* name = kValueNames.at(i);
      if (const Value* value = given.find(name))
        slots.at(i) =
            with_context(name, [&] { return parse_value(widths.type, to_string(*value)); });
    }
    for (const uint64_t value : slots) values.insert(values.end(), kWarpSize, value);
  }
  return values;
}

}  // namespace warpgauge::loops
