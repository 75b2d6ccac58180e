#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/result.hpp"

namespace warpgauge {

/// Gives `row` the kind, the role, the plugin and the flags that `stored`, which it was read from,
/// has no key for. Such a row says them only in its names and its notes, and this is the only code
/// that takes a fact from a note.
void migrate(const nlohmann::ordered_json& stored, Result& row);

}  // namespace warpgauge
