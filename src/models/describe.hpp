#pragma once

#include <string>

#include "core/json.hpp"
#include "models/model.hpp"

namespace warpgauge {

/// The name, the dimensions, the types of the matrices and the notes, safe on a terminal. The last
/// line ends in a newline. A dense model has no lines for experts.
std::string describe_model(const Model& model);

/// `name`, each of kDims (null where unknown), any of kRareDims that it has, and `notes`. A GGUF
/// model also has `matrix_types`.
Json to_json(const Model& model);

}  // namespace warpgauge
