#pragma once

#include <optional>
#include <string_view>

#include "models/model.hpp"

namespace warpgauge {

/// A row of data/models.json, by its name in any case.
std::optional<Model> find_preset(std::string_view name);

}  // namespace warpgauge
