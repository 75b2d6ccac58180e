#pragma once

#include <vector>

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// A step's inputs and how they are drawn. Every product keeps the size of its input, so each
/// update is about as large as the embedding.
std::vector<Input> drawn_inputs(const Step& step);

/// An fp32 input whose rows are the cosines and then the sines of random angles. Neighbouring
/// positions are then unrelated, and so are a token's key and its value.
Input random_rotations(const Shape& shape);

}  // namespace warpgauge::step
