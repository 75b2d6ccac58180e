#pragma once

#include <string>

#include "report/document/document.hpp"
#include "verdict/fleet/fleet.hpp"

namespace warpgauge::health {

/// A page starts with the verdict. A screen ends with it, and has long tables cut short.
report::Document compose_fleet(const Fleet& fleet, bool is_for_screen);

std::string fleet_json(const Fleet& fleet);

}  // namespace warpgauge::health
