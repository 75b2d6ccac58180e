#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge::health {

/// Names parted by lines, spaces, commas or semicolons, with # comments. It expands Slurm's
/// "gpu[01-04,7]", and passes over the "slots=8" and ":8" of a hostfile. Each host comes once.
std::vector<std::string> read_host_list(const std::filesystem::path& path);

/// Equal for "GPU01" and "gpu01.example.org".
std::string host_key(std::string_view name);

}  // namespace warpgauge::health
