#pragma once

#include <span>

#include "probes/cubins.hpp"

namespace warpgauge {

/// The build writes its definition.
std::span<const Cubin> cubins_for_every_arch();

}  // namespace warpgauge
