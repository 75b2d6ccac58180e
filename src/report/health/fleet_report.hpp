#pragma once

#include <string>

#include "report/document.hpp"
#include "report/health/fleet.hpp"

namespace warpgauge::health {

/// Tables are cut short at `most_rows`. The hosts to drain never are.
report::Document compose_fleet(const Fleet& fleet, size_t most_rows);

std::string fleet_json(const Fleet& fleet);

}  // namespace warpgauge::health
