#include "probes/loops/step_proof.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::loops {
namespace {

constexpr double kStray = 0.2;  // Instructions in a step.

std::string clause_for(std::string_view expected, int capability) {
  std::string chosen;
  for (const std::string& clause : split(expected, ";")) {
    const std::vector<std::string> parts = split(clause, ":");
    if (parts.size() == 1 || parse_integer(parts.front()) <= capability) chosen = parts.back();
  }
  return chosen;
}

/// By opcode, for one step. The assembler moves a register or pads here and there, which is no part
/// of any step.
std::vector<std::pair<std::string, double>> difference(sass::Code fewer, sass::Code more,
                                                       int steps) {
  std::vector<std::pair<std::string, double>> counts;
  const auto add = [&](const sass::Instruction& instruction, double weight) {
    auto place =
        std::ranges::find(counts, instruction.opcode, &std::pair<std::string, double>::first);
    if (place == counts.end()) place = counts.insert(place, {instruction.opcode, 0});
    place->second += weight;
  };
  for (const sass::Instruction& instruction : more) add(instruction, 1);
  for (const sass::Instruction& instruction : fewer) add(instruction, -1);
  for (auto& [opcode, count] : counts) count /= steps;
  std::erase_if(counts, [](const auto& entry) { return entry.second < kStray; });
  if (counts.size() > 1)
    std::erase_if(counts, [](const auto& entry) { return entry.first == "NOP"; });
  return counts;
}

/// The timed loop without its closing branch. Some cards leave a long loop by a call before that.
sass::Code body_of(sass::Code kernel) {
  const sass::Code loop = sass::timed_loop(kernel);
  if (loop.size() < 2) return {};
  const sass::Instruction& before_branch = loop[loop.size() - 2];
  return loop.first(loop.size() -
                    (before_branch.fits("CALL") && !before_branch.predicate.empty() ? 2 : 1));
}

/// A move that is spelled as a multiplication is none.
int count_work(sass::Code code, std::string_view pattern) {
  return static_cast<int>(std::ranges::count_if(code, [&](const sass::Instruction& instruction) {
    return instruction.fits(pattern) && !instruction.fits("IMAD.MOV");
  }));
}

/// The routine that the loop calls, up to its return.
sass::Code called_routine(sass::Code kernel, sass::Code loop) {
  const auto call = std::ranges::find_if(loop, [](const sass::Instruction& instruction) {
    return instruction.fits("CALL") && instruction.target;
  });
  if (call == loop.end()) return {};
  const sass::Code rest = kernel.subspan(std::min(call->target.value_or(0), kernel.size()));
  return {rest.begin(), std::ranges::find_if(rest, [](const sass::Instruction& instruction) {
            return instruction.fits("RET");
          })};
}

std::string first_few(const std::string& summary) {
  constexpr size_t kMostOpcodes = 6;
  std::vector<std::string> parts = split(summary, ",");
  if (parts.size() > kMostOpcodes) {
    parts.resize(kMostOpcodes);
    parts.emplace_back("...");
  }
  return join(parts, ", ");
}

}  // namespace

StepProof prove_step(sass::Code short_kernel, sass::Code long_kernel, int more_steps,
                     std::string_view expected, int capability) {
  const sass::Code fewer = body_of(short_kernel);
  const sass::Code more = body_of(long_kernel);
  StepProof proof;
  std::vector<std::string> parts;
  for (const auto& [opcode, count] : difference(fewer, more, more_steps)) {
    proof.instructions += count;
    parts.push_back(count == 1 ? opcode : fmt::format("{:.3g} {}", count, opcode));
  }
  proof.sass = join(parts, ", ");
  if (const sass::Code routine = called_routine(long_kernel, more); !routine.empty()) {
    proof.calls = true;
    proof.sass += " (the routine: " + first_few(sass::summarise(routine)) + ")";
  }

  const auto fail = [&](const std::string& reason) {
    proof.status = Status::wrong;
    proof.reason = reason;
  };
  if (fewer.empty() || more.empty()) {
    fail("no timed loop is left: the compiler folds it, or its steps read the clock");
    return proof;
  }
  for (const std::string& term : split(clause_for(expected, capability), ",")) {
    if (term == "*") continue;
    const std::vector<std::string> words = split(term, " ");
    const int64_t wanted = (words.size() > 1 ? parse_integer(words.front()) : 1) * more_steps;
    if (const int found = count_work(more, words.back()) - count_work(fewer, words.back());
        found != wanted)
      fail(fmt::format("{} more steps gave {} more {}, and not {}", more_steps, found, words.back(),
                       wanted));
  }
  const auto works = [](const sass::Instruction& instruction) { return !instruction.fits("NOP"); };
  const auto added = std::ranges::count_if(more, works) - std::ranges::count_if(fewer, works);
  proof.visible_share = std::min(1.0, static_cast<double>(added) / more_steps);
  if (added < more_steps && proof.reason.empty() && clause_for(expected, capability) == "*")
    fail(fmt::format("the compiler folds it: {} more steps gave {} more instructions", more_steps,
                     added));
  return proof;
}

}  // namespace warpgauge::loops
