#pragma once

#include <string_view>

#include "models/model.hpp"

namespace warpgauge {

/// The text model that a Hugging Face config.json describes, without a name. Throws a usage error
/// that names the key of a bad value.
Model read_config(std::string_view text);

}  // namespace warpgauge
