#pragma once

// Where a run's results go, and what an earlier run left there.

#include <filesystem>

#include "cli/commands.hpp"

namespace warpgauge::cli {

/// Creates a folder under results/ that no other run has.
std::filesystem::path new_run_folder();

/// `options` with what --resume leaves unsaid taken from the earlier run: its folder (the newest),
/// its cases and its GPU.
RunOptions resumed(RunOptions options);

}  // namespace warpgauge::cli
