#pragma once

// Finds paths in text, and leaves only the last name of each.

#include <string>
#include <string_view>

namespace warpgauge::report {

/// "my_kernel.py" for "/home/ann/work/my_kernel.py", and "~" for a home folder.
std::string last_name(std::string_view path);

/// `text` with last_name() of each word that is surely a path: one that starts with /, ~/ or ./, or
/// that names a file with a usual extension. "op/add", "GB/s" and addresses on the web stay.
std::string without_folders(std::string_view text);

}  // namespace warpgauge::report
