#pragma once

// Recordings of real cards, from data/references.

#include <optional>
#include <string_view>

#include "core/result.hpp"

namespace warpgauge {

/// Whether a source of results or the id of a run starts with "ref:".
bool is_reference(std::string_view name);

/// Takes "ref:h100". Throws a usage error with the valid names.
const ResultSet& reference_named(std::string_view name);

/// The count of SMs tells a card from a part of one.
bool is_same_model(const DeviceInfo& a, const DeviceInfo& b);

/// The name of the one for this model of card.
std::optional<std::string> reference_for(const DeviceInfo& device);

/// The metric `name` of the same measurement in the reference for the model of card that `run` was
/// on. Nothing if `run` is null, or a recording itself.
std::optional<double> reference_figure(const RunInfo* run, const Result& row,
                                       std::string_view name);

}  // namespace warpgauge
