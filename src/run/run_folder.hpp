#pragma once

// Where a run's results go, and what an earlier run left there.

#include <filesystem>
#include <optional>

#include "core/result.hpp"

namespace warpgauge {

/// Creates a folder under results/ that no other run has.
std::filesystem::path new_run_folder();

/// The folder under results/ whose results were written last. Throws a usage error if none has any.
std::filesystem::path newest_run_folder();

/// Whether `folder` has a folder for each GPU, in place of results of its own.
bool is_split_by_gpu(const std::filesystem::path& folder);

/// Where one of a run's `gpu_count` GPUs writes. A folder keeps the layout that it has, since its
/// own results would hide those of the folders in it.
std::filesystem::path folder_of_gpu(const std::filesystem::path& folder, int index,
                                    size_t gpu_count);

/// The run that wrote last to `folder`, on any GPU.
std::optional<RunInfo> last_run_in(const std::filesystem::path& folder);

}  // namespace warpgauge
