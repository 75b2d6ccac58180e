#include "core/rank.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// The names of a launcher's variables.
struct Launcher {
  const char* name;
  const char* number;
  const char* count;
  const char* local_number;
  const char* local_count;
  const char* job;
};

/// These come before Slurm, whose variables under mpirun are those of mpirun's own daemon.
constexpr std::array<Launcher, 3> kMpiLaunchers{{
    {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"MVAPICH", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE", "MPIRUN_ID"},
    {"Hydra", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_KVSNAME"},
}};

int64_t parse_count(std::string_view text) {
  const int64_t count = parse_integer(text);
  if (count < 0 || count > kMostRanks) throw usage_error(quote(text) + " is not a count of ranks");
  return count;
}

int64_t count_in(const char* variable, int64_t otherwise) {
  const std::string text = environment(variable);
  return text.empty() ? otherwise : with_context(variable, [&] { return parse_count(text); });
}

/// Slurm writes "8(x3),4" for 8 tasks on each of three nodes and 4 on the next.
int64_t tasks_on_node(const std::string& list, int64_t node) {
  for (const std::string& item : split(list, ",")) {
    const std::vector<std::string> parts = split(item, "(x)");
    node -= parts.size() > 2 ? parse_count(parts[2]) : 1;
    if (node < 0) return item.empty() ? 0 : parse_count(parts[0]);
  }
  return 0;
}

/// `binding` is such as "gpu:per_task:2". With "closest" or "none", tasks see one another's GPUs.
/// SLURM_GPUS_PER_TASK does not tell: srun does not set it, and a step may undo what it says.
bool gives_own_gpus(const std::string& binding) {
  return std::ranges::any_of(split(binding, "+;"), [](const std::string& resource) {
    const auto has = [&](const char* word) { return resource.find(word) != std::string::npos; };
    return has("gpu:") && (has("per_task:") || has("single:") || has("map") || has("mask"));
  });
}

std::optional<Rank> slurm_rank() {
  const std::string step = environment("SLURM_STEP_ID");
  // Steps that are no launch, such as salloc's shell, have numbers just under 2^32.
  constexpr size_t kMostDigits = 9;
  if (step.empty() || step.size() > kMostDigits || !environment("SLURM_PTY_PORT").empty())
    return std::nullopt;
  const int64_t node = count_in("SLURM_NODEID", 0);
  constexpr const char* kTasks = "SLURM_STEP_TASKS_PER_NODE";
  return Rank{
      .launcher = "Slurm",
      .job = environment("SLURM_JOB_ID") + "." + step,
      .number = count_in("SLURM_PROCID", 0),
      .count = count_in("SLURM_STEP_NUM_TASKS", count_in("SLURM_NTASKS", 1)),
      .local_number = count_in("SLURM_LOCALID", 0),
      .local_count = with_context(kTasks, [&] { return tasks_on_node(environment(kTasks), node); }),
      .has_own_gpus = gives_own_gpus(environment("SLURMD_TRES_BIND"))};
}

std::string as_file_name(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return text.find_first_not_of('.') == std::string::npos ? "unnamed" : text;
}

}  // namespace

std::optional<Rank> find_rank() {
  for (const Launcher& names : kMpiLaunchers) {
    if (environment(names.number).empty() || environment(names.local_number).empty()) continue;
    return Rank{.launcher = names.name,
                .job = environment(names.job),
                .number = count_in(names.number, 0),
                .count = count_in(names.count, 1),
                .local_number = count_in(names.local_number, 0),
                .local_count = count_in(names.local_count, 0)};
  }
  return slurm_rank();
}

std::vector<size_t> share_of(const Rank& rank, size_t visible) {
  const auto first = static_cast<size_t>(rank.has_own_gpus ? 0 : rank.local_number);
  const auto step = static_cast<size_t>(rank.has_own_gpus ? 1 : rank.local_count);
  if (visible == 0) return {};
  if (step == 0 || first >= visible) return {first % visible};
  std::vector<size_t> share;
  for (size_t i = first; i < visible; i += step) share.push_back(i);
  return share;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::filesystem::path fleet_folder(const std::filesystem::path& folder, const std::string& uuid,
                                   const std::string& otherwise) {
  return folder / as_file_name(host_name()) / as_file_name(uuid.empty() ? otherwise : uuid);
}

}  // namespace warpgauge
