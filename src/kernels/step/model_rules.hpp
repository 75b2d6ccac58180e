#pragma once

// From a model to its step.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// How a model's matrices are stored.
struct Storage {
  std::string name;  ///< "fp8", or "q4_k+q6_k" for a file that has both.
  Weights weights = Weights::bf16;
  int64_t group = 128;
  /// Of GGUF weights: one format for every matrix, or none for the file's own types.
  std::optional<quant::Format> format;
};

/// What `--weights` takes.
std::vector<std::string> storage_names();

/// One of those. Throws a usage error.
Storage parse_storage(const std::string& name);

/// A GGUF file's types, or what a quantization_config says, or else bf16. Throws an unsupported
/// error that names a type which has no kernel.
Storage own_storage(const Model& model);

/// It has a batch and a length of 1. Throws an unsupported error that names all that the model has
/// and a step lacks.
Step step_for(const Model& model, Phase phase, const Storage& storage);

/// One of `ranks` under tensor parallelism. Throws a usage error if the heads or the feed-forward
/// network cannot be divided.
Step one_rank_of(Step step, int64_t ranks);

Step first_layers_of(Step step, int64_t layers);

std::vector<ModelRule> model_rules(Phase phase);

}  // namespace warpgauge::step
