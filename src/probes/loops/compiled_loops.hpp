#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gpu/host/module.hpp"
#include "probes/loops/loop.hpp"
#include "probes/loops/step_proof.hpp"

namespace warpgauge::loops {

/// "sm_90a" for 90, and "sm_89" for 89.
std::string arch_name(int capability);

/// Loops, compiled and disassembled in batches on all cores. Only function() needs a GPU.
class CompiledLoops {
 public:
  /// `arch` takes the place of arch_name().
  CompiledLoops(std::vector<Loop> loops, int capability,
                const std::function<void()>& on_progress = {}, const std::string& arch = "");
  CompiledLoops(CompiledLoops&&) noexcept;
  CompiledLoops& operator=(CompiledLoops&&) noexcept;
  ~CompiledLoops();

  [[nodiscard]] const Loop& loop(size_t index) const { return loops_.at(index); }
  [[nodiscard]] size_t size() const { return loops_.size(); }

  /// `unsupported` on an architecture that the loop rules out, and `crashed` with the compiler's
  /// message if it does not compile.
  [[nodiscard]] const StepProof& proof(size_t index) const { return proofs_.at(index); }

  [[nodiscard]] Function function(size_t index, bool is_long) const;

  /// The short kernel's timed loop, an instruction a line.
  [[nodiscard]] const std::string& listing(size_t index) const { return listings_.at(index); }

 private:
  struct Batch;

  void build(const std::vector<size_t>& indices);

  std::vector<Loop> loops_;
  int capability_;
  std::string arch_;
  std::vector<StepProof> proofs_;
  std::vector<std::string> listings_;
  std::vector<std::shared_ptr<Batch>> batches_;  ///< For each loop.
};

}  // namespace warpgauge::loops
