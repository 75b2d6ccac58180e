#include "probes/instruction/custom.hpp"

#include <algorithm>
#include <regex>

#include "core/format.hpp"
#include "core/ptx_parameter.hpp"
#include "core/text.hpp"
#include "gpu/host/devices.hpp"
#include "probes/instruction/form_rows.hpp"
#include "probes/instruction/forms.hpp"
#include "probes/loops/operands.hpp"

namespace warpgauge::instruction {
namespace {

using loops::Chaining;
using loops::Form;

constexpr size_t kLongestPtx = 4096;
constexpr const char* kHint =
    "operands are d (the result), x (the last result), a, b and c; `ptx --help` has more";

std::optional<Form> find_in_table(const std::string& name) {
  for (const FormFamily& family : form_families()) {
    const auto found = std::ranges::find(family.forms, name, loops::name_of);
    if (found != family.forms.end()) return *found;
  }
  return std::nullopt;
}

/// On one line, without comments.
std::string tidied(std::string_view ptx) {
  if (ptx.size() > kLongestPtx) throw usage_error("the PTX may have at most 4,096 characters");
  std::string text;
  while (!ptx.empty()) {
    const bool is_comment = ptx.starts_with("//") || ptx.starts_with("/*");
    const std::string_view closing = ptx.starts_with("//") ? "\n" : "*/";
    const bool is_blank = is_comment || trim(ptx.substr(0, 1)).empty();
    if (!is_blank || !text.ends_with(' ')) text += is_blank ? ' ' : ptx.front();
    ptx.remove_prefix(
        is_comment
            ? std::min(std::min(ptx.find(closing, 2), ptx.size()) + closing.size(), ptx.size())
            : 1);
  }
  text.erase(text.find_last_not_of("; ") + 1);
  if (text.empty()) throw usage_error("the PTX has no instruction");
  return std::string(trim(text));
}

/// A load from [x] is a pointer chase, through a word that holds its own address.
std::string setup_for(const std::string& ptx) {
  static const std::regex from_x(R"(\[ ?[xw]\b)");
  static const std::regex shared_chase(R"(ld(\.volatile)?\.shared\.[bsu]32 d ?, ?\[x\];)");
  static const std::regex global_chase(R"(ld[.\w:]*\.global[.\w:]*\.[bsu]64 d ?, ?\[x\];)");
  if (!std::regex_search(ptx, from_x)) return "";
  if (std::regex_match(ptx, shared_chase)) return "mov.b32 x, s; st.shared.b32 [s], x;";
  if (std::regex_match(ptx, global_chase))
    return "mov.b64 x, g; st.global.b64 [g], x; fence.sc.gpu;";
  throw usage_error(
      "x is an address only in 'ld.shared.u32 d, [x]' and 'ld.global.u64 d, [x]'; use [s] or [g]");
}

void refuse_a_compilers_registers(const std::string& ptx) {
  static const std::regex numbered(R"(%(r|rd|rs|f|fd|h|hh|p)\d+)");
  if (std::smatch found; std::regex_search(ptx, found, numbered))
    throw usage_error(
        fmt::format("{} is a register of another program; {}", quote(found.str()), kHint));
}

/// Under a predicate, a step whose work was done once leaves only the choice between two values.
bool only_moves(const loops::StepProof& proof) {
  static const std::regex move(R"(([\d.]+ )?(F?SEL|MOV|IMAD\.MOV).*)");
  return std::ranges::all_of(split(proof.sass, ","),
                             [](const std::string& part) { return std::regex_match(part, move); });
}

CustomForm attempt(const Form& form, int capability) {
  return {form, {loops_of({form}), capability, {}, custom_arch_name(capability)}};
}

CustomForm compiled(const Form& form, int capability) {
  CustomForm custom = attempt(form, capability);
  const Proof proof = proof_of(custom.loops, 0);
  if (proof.status != Status::crashed) return custom;
  const bool is_of_operands = proof.reason.find("Arguments mismatch") != std::string::npos ||
                              proof.reason.find("Unknown symbol") != std::string::npos;
  throw usage_error(fmt::format("{} does not compile for {}: {}{}", quote(spelled_out(form)),
                                custom_arch_name(capability), proof.reason,
                                is_of_operands ? std::string("; ") + kHint : ""));
}

void probe_custom(ProbeContext& context) {
  const CustomForm custom =
      compile_custom(context.params().text(kPtxParameter), compute_capability());
  context.row({}, proof_of(custom.loops, 0),
              [&] { return read_form(context, custom.loops, 0, custom.form, context.params()); });
}

Benchmark custom_probe() {
  std::vector<Parameter> parameters{
      {kPtxParameter, std::string(), "an opcode, or instructions with their operands", true}};
  for (const char* name : {"x", "a", "b", "c"})
    parameters.push_back({name, std::string(), "that operand's value, or its bits as 0x...", true});
  Benchmark benchmark = make_probe(kCustomBenchmark, "any PTX; `warpgauge ptx` is the front for it",
                                   parameters, probe_custom);
  benchmark.needs = kPtxParameter;
  return benchmark;
}

const Registration kCustom(custom_probe());

}  // namespace

std::string custom_arch_name(int capability) {
  return fmt::format("sm_{}{}", capability, capability >= 90 ? "a" : "");
}

CustomForm compile_custom(const std::string& ptx, int capability) {
  const std::string text = tidied(ptx);
  if (std::optional<Form> known = find_in_table(text)) {
    known->oldest_arch = 0;  // The compiler says best why an architecture lacks it.
    return compiled(*known, capability);
  }
  const std::string whole = loops::spelled_out({text});
  refuse_a_compilers_registers(whole);
  CustomForm plain = compiled({.ptx = text, .setup = setup_for(whole)}, capability);
  if (loops::writes_result(whole) && !loops::mentions(whole, {"x", "w"}))
    throw usage_error(quote(whole) +
                      " does not read x, the result of the last step, so its steps form no chain");
  if (could_be_modifier(plain.form)) {
    CustomForm absorbed = attempt({text, "*", 0, Chaining::modifier}, capability);
    if (const auto& proof = absorbed.loops.proof(0);
        proof.status == Status::ok && proof.instructions < 1.25)
      return absorbed;
  }
  if (proof_of(plain.loops, 0).status != Status::wrong) return plain;
  std::vector<Form> others{{text, "*", 0, Chaining::guarded, "", plain.form.setup}};
  // An operand from two steps back leaves nothing to merge, and needs no predicate.
  if (whole == text + " d, x, a;") others.insert(others.begin(), {text + " d, x, w"});
  for (const Form& form : others) {
    CustomForm other = attempt(form, capability);
    if (proof_of(other.loops, 0).status == Status::ok && !only_moves(other.loops.proof(0)))
      return other;
  }
  return plain;
}

}  // namespace warpgauge::instruction
