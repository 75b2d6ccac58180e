#pragma once

// What ties a row to the steps of a model that `warpgauge step` planned.

#include <cstdint>
#include <string>
#include <vector>

namespace warpgauge {

/// One step of one model, on one rank.
struct StepInfo {
  std::string model;
  std::string phase;  ///< "decode" or "prefill".
  int64_t batch = 1;
  int64_t length = 1;  ///< Of each sequence after the step.
  std::string weights;
  int64_t tp = 1;
  int64_t layers = 0;
  int64_t layers_run = 0;    ///< By the rows of the whole step: as many as the card has room for.
  int64_t weight_bytes = 0;  ///< This and the next are of all layers, and 0 with `left_out`.
  int64_t cache_bytes = 0;
  int64_t parts = 0;  ///< The lines of its table, so that a reader knows when one is missing.
  std::vector<std::string> left_out;  ///< What the model has that no kernel runs.

  [[nodiscard]] bool is_prefill() const { return phase == "prefill"; }
  [[nodiscard]] double tokens() const {
    return static_cast<double>(batch) * static_cast<double>(is_prefill() ? length : 1);
  }
  bool operator==(const StepInfo&) const = default;
};

/// A row's place in a step.
struct StepUse {
  StepInfo step;
  std::string part;       ///< Its label. Empty for a row of the whole step.
  int64_t place = 0;      ///< In the table.
  int64_t calls = 0;      ///< 0 where the step has something left out, and so is not known.
  int64_t calls_run = 0;  ///< The same, in `layers_run` layers.
  double floor_us = 0;    ///< Of one call. 0 if it is not known.
};

}  // namespace warpgauge
