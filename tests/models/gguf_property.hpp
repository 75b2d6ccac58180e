#pragma once

#include <string>

#include "core/error.hpp"
#include "core/text.hpp"
#include "models/gguf_builder.hpp"

namespace warpgauge::testing {

struct Outcome {
  bool accepted = false;
  std::string violation;  ///< Empty if there is none.
};

inline std::string violation_in(const Model& model) {
  for (const auto& [dim, value] : model.dims) {
    if (value < 1 || value > kMaxDim) return to_string(dim) + " is out of range";
  }
  for (const auto& [matrix, types] : model.matrix_types) {
    if (std::ssize(types) != (matrix == Matrix::head ? 1 : model.find(Dim::layers))) {
      return "a matrix does not have one type for each layer";
    }
  }
  for (const std::string& note : model.notes) {
    if (note != printable(note)) return "a note is not printable: " + printable(note);
  }
  return model.has(Trait::from_gguf) ? "" : "it is not known to be from a GGUF file";
}

/// Any bytes give either a sound model or a usage error of one printable line.
inline Outcome try_gguf(const std::string& bytes) {
  try {
    return {.accepted = true, .violation = violation_in(read_gguf(bytes))};
  } catch (const Error& error) {
    const std::string message = error.what();
    const bool clear = error.kind() == ErrorKind::usage && message == printable(message);
    return {.violation = clear ? "" : "a bad error: " + printable(message)};
  }
}

}  // namespace warpgauge::testing
