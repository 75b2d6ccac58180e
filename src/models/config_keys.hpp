#pragma once

#include <string_view>
#include <vector>

#include "models/model.hpp"

namespace warpgauge {

/// The keys of a config.json that give `dim` directly. The first is the usual one, which messages
/// name, and the first that a file has wins. A dot steps into an object.
const std::vector<std::string_view>& config_keys(Dim dim);

}  // namespace warpgauge
