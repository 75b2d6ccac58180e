#pragma once

#include <span>
#include <string_view>

namespace warpgauge {

/// A text file of data/, built into the binary.
struct DataFile {
  std::string_view name;  ///< Relative to data/.
  std::string_view text;
};

/// All of them, sorted by name.
std::span<const DataFile> data_files();

std::string_view data_file(std::string_view name);

}  // namespace warpgauge
