#include "probes/instruction/form_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/ptx_parameter.hpp"
#include "core/text.hpp"
#include "gpu/devices.hpp"
#include "measure/axes.hpp"
#include "probes/instruction/forms.hpp"
#include "probes/loops/loop_timer.hpp"

namespace warpgauge::instruction {
namespace {

using loops::Chaining;
using loops::CompiledLoops;
using loops::Form;

constexpr int kChains = 8;
constexpr size_t kLongestPtx = 4096;

void probe_forms(Survey& survey, const std::vector<Form>& table) {
  const std::vector<Form> forms = chosen_forms(survey, table);
  const CompiledLoops loops = loops::compile(survey, loops_of(forms));
  for (size_t i = 0; i < forms.size(); ++i)
    survey.row({{"form", name_of(forms[i])}}, proof_of(loops, 2 * i),
               [&] { return read_form(survey, loops, 2 * i, forms[i]); });
}

std::optional<Form> find_in_table(const std::string& name) {
  for (const FormFamily& family : form_families()) {
    const auto found = std::ranges::find(family.forms, name, loops::name_of);
    if (found != family.forms.end()) return *found;
  }
  return std::nullopt;
}

void probe_custom(Survey& survey) {
  const CustomForm custom =
      compile_custom(survey.params().text(kPtxParameter), compute_capability());
  survey.row({}, proof_of(custom.loops, 0),
             [&] { return read_form(survey, custom.loops, 0, custom.form, survey.params()); });
}

Registration register_custom() {
  std::vector<Parameter> parameters{
      {kPtxParameter, std::string(), "an opcode, or instructions with their operands", true}};
  for (const char* name : {"x", "a", "b", "c"})
    parameters.push_back({name, std::string(), "that operand's value, or its bits as 0x...", true});
  Benchmark benchmark = make_probe(kCustomBenchmark, "any PTX; `warpgauge ptx` is the front for it",
                                   parameters, probe_custom);
  benchmark.needs = kPtxParameter;
  return Registration(std::move(benchmark));
}

const Registration kCustom = register_custom();

const std::vector<Registration> kFamilies = [] {
  std::vector<Registration> registered;
  for (const FormFamily& family : form_families())
    registered.push_back(
        register_forms("instruction/" + family.name, family.summary, family.forms));
  return registered;
}();

}  // namespace

Proof proof_of(const CompiledLoops& loops, size_t first) {
  Proof proof = loops::worst_of({loops.proof(first), loops.proof(first + 1)});
  const auto opcodes = [&](size_t index) {
    std::vector<std::string> parts = split(loops.proof(index).sass, ",");
    std::ranges::sort(parts);
    return parts;
  };
  const loops::StepProof& many = loops.proof(first + 1);
  if (proof.status == Status::ok && (many.is_paired || opcodes(first) != opcodes(first + 1)))
    proof.sass += "; in 8 chains: " + many.sass + (many.is_paired ? " for every two" : "");
  return proof;
}

std::vector<Form> chosen_forms(const Survey& survey, std::vector<Form> forms) {
  const std::vector<std::string> names = survey.choices("form");
  std::erase_if(forms, [&](const Form& form) {
    return std::ranges::find(names, name_of(form)) == names.end();
  });
  return forms;
}

Registration register_forms(const std::string& name, const std::string& summary,
                            const std::vector<Form>& forms, bool in_overview) {
  std::vector<std::string> names(forms.size());
  std::ranges::transform(forms, names.begin(), loops::name_of);
  const loops::LoopFamily family(name, [forms] { return loops_of(forms); });
  return register_probe(
      name, summary, {swept("form", names)},
      [forms](Survey& survey) { probe_forms(survey, forms); }, in_overview);
}

std::vector<loops::Loop> loops_of(const std::vector<Form>& forms) {
  std::vector<loops::Loop> all;
  for (const Form& form : forms) {
    all.push_back(loops::chain_loop({form}, 1));
    all.push_back(form.has_throughput ? loops::chain_loop({form}, kChains) : all.back());
  }
  return all;
}

std::vector<std::string> remarks_on(const Form& form, const loops::StepProof& proof) {
  if (form.chaining == Chaining::modifier)
    return {"only a modifier of another instruction's operand, with no time of its own"};
  std::vector<std::string> remarks;
  const std::string ptx = spelled_out(form);
  if (std::ranges::count(ptx, ';') > 1) {
    remarks.emplace_back("timed as: " + ptx);
  } else if (proof.instructions > 1.5 || proof.calls) {
    remarks.emplace_back("several instructions; the figures are for them all");
  }
  if (form.chaining == Chaining::guarded)
    remarks.emplace_back("under a true predicate, which keeps steps from merging");
  return remarks;
}

Reading read_form(Survey& survey, const CompiledLoops& loops, size_t first, const Form& form,
                  const Params& values, int setting) {
  Reading reading;
  if (form.chaining != Chaining::modifier) {
    const std::vector<uint64_t> start = loops::chain_values({form}, values);
    reading = loops::LoopTimer(survey, loops, first,
                               {form.cluster, form.threads, form.cluster, setting}, start)
                  .latency();
    if (form.has_throughput) {
      const bool is_global = spelled_out(form).find("[g]") != std::string::npos;
      const Reading rate =
          loops::LoopTimer(survey, loops, first + 1,
                           {survey.device().sms, 1024, 1, setting, is_global}, start)
              .card_throughput(1);
      reading.metrics = rate.metrics;
      reading.metrics[metric::kPerClock] = rate.median();
    }
  }
  reading.notes = remarks_on(form, loops.proof(first));
  if (loops.proof(first + 1).is_paired && !reading.metrics.empty())
    reading.notes.emplace_back("the rate is of values, two of which share an instruction");
  return reading;
}

CustomForm compile_custom(const std::string& ptx, int capability) {
  if (ptx.find_first_not_of("; \t\r\n") == std::string::npos)
    throw usage_error("the PTX has no instruction");
  if (ptx.size() > kLongestPtx) throw usage_error("the PTX may have at most 4,096 characters");
  const auto compiled = [&](const Form& form) {
    CustomForm custom{form, {loops_of({form}), capability}};
    if (const Proof proof = proof_of(custom.loops, 0); proof.status == Status::crashed)
      throw usage_error(fmt::format("{} does not compile for {}: {}", quote(spelled_out(form)),
                                    loops::arch_name(capability), proof.reason));
    return custom;
  };
  if (std::optional<Form> known = find_in_table(std::string(trim(ptx)))) {
    known->oldest_arch = 0;  // The compiler says best why an architecture lacks it.
    return compiled(*known);
  }
  const auto holds = [](const CustomForm& custom) {
    return proof_of(custom.loops, 0).status != Status::wrong;
  };
  CustomForm plain = compiled({ptx});
  if (could_be_modifier(plain.form)) {
    CustomForm absorbed{{ptx, "*", 0, Chaining::modifier},
                        {loops_of({{ptx, "*", 0, Chaining::modifier}}), capability}};
    if (const auto& proof = absorbed.loops.proof(0);
        proof.status == Status::ok && proof.instructions < 1.25)
      return absorbed;
  }
  if (holds(plain)) return plain;
  std::vector<Form> others{{ptx, "*", 0, Chaining::guarded}};
  // An operand from two steps back leaves nothing to merge, and needs no predicate.
  if (spelled_out(plain.form) == std::string(trim(ptx)) + " d, x, a;")
    others.insert(others.begin(), {ptx + " d, x, w"});
  for (const Form& form : others) {
    CustomForm other{form, {loops_of({form}), capability}};
    if (proof_of(other.loops, 0).status == Status::ok) return other;
  }
  return plain;
}

}  // namespace warpgauge::instruction
