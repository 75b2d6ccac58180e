#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace warpgauge {

/// The value of a variable, or nothing if it is not set.
std::string environment(const char* name);

bool is_program(const std::filesystem::path& path);

/// Links are kept as they are: a virtual environment is known by the path of its link.
std::optional<std::filesystem::path> find_on_path(const std::string& name);

/// Those that this process may run on.
int usable_cores();

/// Where set-up installs what is missing, and where compiled code is kept.
std::filesystem::path cache_folder();

}  // namespace warpgauge
