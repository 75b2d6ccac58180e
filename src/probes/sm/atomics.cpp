// Atomics by space, type and contention.

#include <algorithm>

#include "measure/spec/axes.hpp"
#include "probes/instruction/form_rows.hpp"
#include "probes/loops/loop_timer.hpp"

namespace warpgauge::sm {
namespace {

using loops::Form;

/// More than any grid here has threads.
constexpr int64_t kWholeCard = 1 << 20;

const std::vector<Form>& atomic_forms() {
  // These are loops of compare-and-swap. Their operand stays 1, for an addition that changes
  // nothing would never have to be tried again.
  const auto retried = [](const char* ptx, const char* name) {
    return Form{.ptx = ptx, .expected = "ATOMS.CAST", .name = name};
  };
  static const std::vector<Form> forms{
      {"atom.shared.add.u32", "ATOMS.ADD"},
      {"atom.shared.min.s32", "ATOMS.MIN"},
      {"atom.shared.exch.b32", "ATOMS.EXCH"},
      {"atom.shared.cas.b32", "ATOMS.CAS"},
      retried("and.b64 t, x, b; or.b64 t, t, a; atom.shared.add.u64 d, [s], t",
              "atom.shared.add.u64"),
      retried("fma.rn.f32 t, x, b, a; atom.shared.add.f32 d, [s], t", "atom.shared.add.f32"),
      retried("fma.rn.f64 t, x, b, a; atom.shared.add.f64 d, [s], t", "atom.shared.add.f64"),
      {"atom.global.add.u32", "ATOMG.ADD"},
      {"atom.global.min.s32", "ATOMG.MIN"},
      {"atom.global.exch.b32", "ATOMG.EXCH"},
      {"atom.global.cas.b32", "ATOMG.CAS"},
      {"atom.global.add.u64", "ATOMG.ADD.64"},
      {"atom.global.add.f32", "ATOMG.ADD.F32"},
      {"atom.global.add.f64", "ATOMG.ADD.F64"},
      {"atom.global.add.noftz.f16x2", "ATOM|ATOMG"},
  };
  return forms;
}

std::vector<std::string> atomic_names() {
  std::vector<std::string> names(atomic_forms().size());
  std::ranges::transform(atomic_forms(), names.begin(), loops::name_of);
  return names;
}

void probe_atomics(ProbeContext& context) {
  const std::vector<Form> forms = instruction::chosen_forms(context, atomic_forms());
  const loops::CompiledLoops loops = loops::compile(context, instruction::loops_of(forms));
  for (size_t i = 0; i < forms.size(); ++i) {
    const std::string name = name_of(forms[i]);
    std::vector<int64_t> usual{1, 4, 32};
    if (name.starts_with("atom.global")) usual.push_back(kWholeCard);
    for (const int64_t sharing : context.integers("sharing", usual)) {
      context.row({{"form", name}, {"sharing", sharing}}, instruction::proof_of(loops, 2 * i), [&] {
        return instruction::read_form(context, loops, 2 * i, forms[i], {},
                                      static_cast<int>(sharing));
      });
    }
  }
}

const loops::LoopFamily kFamily("sm/atomics", [] { return instruction::loops_of(atomic_forms()); });

const Registration kAtomics = register_probe(
    "sm/atomics", "atomics in shared and in global memory, by type and contention",
    {swept("form", atomic_names()), swept("sharing", "threads on one address", {1, kWholeCard})},
    probe_atomics);

}  // namespace
}  // namespace warpgauge::sm
