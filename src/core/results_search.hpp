#pragma once

// The one way in which `report`, `compare` and `fleet` find the results under a folder.

#include <filesystem>
#include <string>
#include <vector>

namespace warpgauge {

struct FoundResults {
  /// Sorted. A folder that cannot be listed stands here as the results file that it may hold, so
  /// that reading it gives the cause.
  std::vector<std::filesystem::path> files;
  std::vector<std::string> warnings;  ///< What may hold results, and is not among the files.
};

/// Every results.jsonl under `path` at any depth, or `path` itself if it is no folder. Links are
/// followed, and a file that has several names is found once. Throws a usage error if there is
/// none.
FoundResults find_results(const std::filesystem::path& path);

}  // namespace warpgauge
