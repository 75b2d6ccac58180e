#pragma once

#include <cstdint>
#include <string>

#include "models/model.hpp"

namespace warpgauge {

/// An extent of one of a model's matrices, and what the model calls it: "2 x ffn".
struct Side {
  std::string name;
  int64_t size;
};

inline Side side_of(const Model& model, Dim dim) { return {to_string(dim), model.need(dim)}; }

}  // namespace warpgauge
