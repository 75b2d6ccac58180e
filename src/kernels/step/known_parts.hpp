#pragma once

#include <cstdint>
#include <vector>

#include "kernels/step/model_rules.hpp"

namespace warpgauge::step {

/// For a model that a step cannot run: those of its matrices and its attention that have a kernel.
/// Their calls are not known, and are 0.
std::vector<Part> known_parts_of(const Model& model, const Storage& storage, Phase phase,
                                 int64_t batch, int64_t length);

}  // namespace warpgauge::step
