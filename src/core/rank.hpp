#pragma once

// This process's place among those that srun or mpirun has started.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warpgauge {

constexpr int64_t kMostRanks = 10'000'000;

struct Rank {
  std::string launcher;
  std::string job;  ///< The same for all ranks of one launch. Empty if the launcher has no id.
  int64_t number = 0;
  int64_t count = 1;
  int64_t local_number = 0;
  int64_t local_count = 0;    ///< On this host. 0 if the launcher does not say.
  bool has_own_gpus = false;  ///< The launcher shows each rank only its share.
};

/// From the environment. Nothing outside a launcher, in a batch script's own shell, and in an
/// interactive one. Throws a usage error if a variable is not a count.
std::optional<Rank> find_rank();

/// Which of the `visible` GPUs a rank takes, so that the ranks of a host take them all.
std::vector<size_t> share_of(const Rank& rank, size_t visible);

std::string host_name();

/// FOLDER/HOST/UUID, or with no UUID, FOLDER/HOST/`otherwise`.
std::filesystem::path fleet_folder(const std::filesystem::path& folder, const std::string& uuid,
                                   const std::string& otherwise = "");

}  // namespace warpgauge
