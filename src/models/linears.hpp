#pragma once

// The matrices that a model's dimensions and traits give. Every benchmark takes them from here.

#include <cstdint>
#include <string>
#include <vector>

#include "models/model.hpp"

namespace warpgauge {

/// An extent of one of a model's matrices, and what the model calls it: "2 x ffn".
struct Side {
  std::string name;
  int64_t size;

  bool operator==(const Side&) const = default;
};

/// Named after usual_dim, unless the model has `dim` itself.
Side side_of(const Model& model, Dim dim);

struct Linear {
  Matrix matrix;
  Side outputs;
  Side inputs;

  bool operator==(const Linear&) const = default;
};

enum class Block { attention, dense, expert, head };

/// The matrices of a block in one of Model::by_kind, in the order of kMatrices. It has none if it
/// lacks the block, or the block is one of its unread parts. Throws an unsupported error if the
/// file does not give a dimension.
std::vector<Linear> linears_of(const Model& kind, Block block);

}  // namespace warpgauge
