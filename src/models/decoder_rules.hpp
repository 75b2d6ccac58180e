#pragma once

// What lies between a model's matrices, from its config and its row of data/decoders.json.

#include <string>
#include <vector>

#include "models/config.hpp"
#include "models/model.hpp"

namespace warpgauge {

/// Sets the flags and figures of `decoder`, or adds to its `other`. It never throws, since a model
/// has its shapes without them.
void read_decoder(const Config& config, const std::string& model_type, Decoder& decoder);

/// From the quantization_config of `config`, if it has one.
Quantization read_quantization(const Config& config);

/// Everything in the model that a decoder of the Llama, Qwen, Mistral or Gemma kind lacks.
std::vector<std::string> unlike_a_decoder(const Model& model);

}  // namespace warpgauge
