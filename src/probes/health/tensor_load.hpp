#pragma once

// Every SM multiplies the same two fp16 matrices over and over. Tensor cores are deterministic, so
// an SM whose sums differ in one bit from the others' has made a silent error.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/host/handles.hpp"

namespace warpgauge::health {

// A round adds A B^T to zeros kRepeats times.
constexpr int kM = 64;
constexpr int kN = 256;
constexpr int kK = 64;
constexpr int kRepeats = 64;

/// The rows of B follow those of A.
double operand_value(int row, int k);

/// What one block leaves.
struct SmReport {
  uint64_t digest = 0;  ///< Of every sum of every round.
  int64_t time_ns = 0;
  int64_t cycles = 0;
  int64_t sm = 0;
};

class TensorLoad {
 public:
  /// The portable form uses mma.sync where wgmma could be used.
  explicit TensorLoad(bool is_portable);

  /// On `spoiled_sm`, one operand is one step off. That lets a test prove that it is noticed.
  void launch(cudaStream_t stream, int rounds, int spoiled_sm = -1) const;

  /// Of all the SMs together.
  [[nodiscard]] double flops_per_round() const;

  /// These two are of the last launch, which must have ended.
  [[nodiscard]] std::span<const SmReport> reports() const;

  /// Holds one block's sums against fp64 on the host. Throws WrongResult.
  void check_sums() const;

 private:
  bool uses_wgmma_;
  int sms_;
  PinnedBuffer reports_;
  PinnedBuffer sums_;
};

/// The digest that most have.
uint64_t usual_digest(std::span<const SmReport> reports);

/// Throws WrongResult that names the SMs with another.
void require_digest(std::span<const SmReport> reports, uint64_t digest);

}  // namespace warpgauge::health
