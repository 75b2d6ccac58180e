#pragma once

#include <string>

#include "core/json.hpp"
#include "models/model.hpp"

namespace warpgauge {

/// The name, a line for each dimension and a line for each note, safe on a terminal. The last line
/// ends in a newline. A dense model has no lines for experts.
std::string describe_model(const Model& model);

/// `name`, every Dim (null where unknown) and `notes`.
Json to_json(const Model& model);

}  // namespace warpgauge
