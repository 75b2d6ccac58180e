#pragma once

// A model's steps, put together from the rows of their kernels.

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "results/grouping.hpp"

namespace warpgauge::report {

/// One line of a step's table.
struct StepPart {
  StepUse use;
  std::string benchmark;
  Params params;
  const Result* ours = nullptr;  ///< The fastest that is ok, as is the next.
  const Result* peer = nullptr;
  const Result* failed = nullptr;  ///< Without `ours`, the row that says why.

  /// Of all its calls.
  [[nodiscard]] std::optional<double> floor_us() const;
  [[nodiscard]] std::optional<double> time_us() const;
};

struct StepTable {
  StepInfo info;
  std::vector<StepPart> parts;
  Rows whole;  ///< The step as each implementation ran it, on `info.layers_run` layers.
  bool is_measured = true;  ///< If not, it has floors and memory alone.

  [[nodiscard]] bool is_cut() const { return info.layers_run < info.layers; }

  /// Each is of all layers. There is none unless every kernel of the model has its figure.
  [[nodiscard]] std::optional<double> floor_us() const;
  [[nodiscard]] std::optional<double> sum_us() const;

  /// Of a row of `whole` that is ok. If the step is cut, its time grows as the sum of the kernels
  /// does, so there is none without that sum.
  [[nodiscard]] std::optional<double> time_us(const Result& row) const;

  /// Of our rows in `whole`. Null if none has a time.
  [[nodiscard]] const Result* fastest() const;

  [[nodiscard]] std::optional<double> tokens_per_s(std::optional<double> step_us) const;
  [[nodiscard]] std::optional<double> percent_of_ceiling(std::optional<double> step_us) const;

  /// The three parts, at most, whose calls take longest beyond their floors.
  [[nodiscard]] std::vector<const StepPart*> most_to_gain() const;
};

using StepTables = std::vector<const StepTable*>;

/// Equal for the same step on any card.
inline auto key_of(const StepInfo& step) {
  return std::tuple(step.model, step.weights, step.tp, step.phase, step.batch, step.length);
}

/// By model and phase, and then in rising order of batch and length. They point into the results.
std::vector<StepTable> steps_of(const RunRows& run);

/// Those that differ only in batch and length.
std::vector<StepTables> split_into_sweeps(const std::vector<StepTable>& steps);

/// An entry of the JSON report's `steps`.
nlohmann::ordered_json step_json(const StepTable& step);

}  // namespace warpgauge::report
