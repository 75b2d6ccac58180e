#include "core/rank.hpp"

#include <cstdlib>
#include <map>

#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Variables = std::map<std::string, std::string>;

std::optional<Rank> rank_with(const Variables& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const std::shared_ptr<void> unset(nullptr, [&](void*) {
    for (const auto& [name, value] : variables) unsetenv(name.c_str());
  });
  return find_rank();
}

Variables srun(Variables more = {}) {
  more.insert({{"SLURM_JOB_ID", "71"},
               {"SLURM_STEP_ID", "2"},
               {"SLURM_PROCID", "25"},
               {"SLURM_STEP_NUM_TASKS", "28"},
               {"SLURM_LOCALID", "1"},
               {"SLURM_NODEID", "3"},
               {"SLURM_STEP_TASKS_PER_NODE", "8(x3),4"}});
  return more;
}

TEST(Rank, SrunGivesItsPlaceOnAnUnevenLastNode) {
  const Rank rank = rank_with(srun()).value_or(Rank{});
  EXPECT_EQ(rank.job, "71.2");
  EXPECT_EQ(std::tuple(rank.number, rank.count, rank.local_number, rank.local_count),
            std::tuple(25, 28, 1, 4));
  EXPECT_EQ(rank_with(srun({{"SLURM_NODEID", "2"}})).value_or(Rank{}).local_count, 8);
}

TEST(Rank, AShellOfSlurmsIsNoRank) {
  EXPECT_FALSE(rank_with({}));
  EXPECT_FALSE(rank_with({{"SLURM_JOB_ID", "71"}, {"SLURM_PROCID", "0"}, {"SLURM_LOCALID", "0"}}));
  EXPECT_FALSE(rank_with(srun({{"SLURM_PTY_PORT", "4000"}})));
  EXPECT_FALSE(rank_with(srun({{"SLURM_STEP_ID", "4294967290"}})));
}

TEST(Rank, MpirunWithinSlurmComesFirst) {
  const Rank rank = rank_with(srun({{"OMPI_COMM_WORLD_RANK", "13"},
                                    {"OMPI_COMM_WORLD_SIZE", "16"},
                                    {"OMPI_COMM_WORLD_LOCAL_RANK", "5"}}))
                        .value_or(Rank{});
  EXPECT_EQ(std::tuple(rank.number, rank.count, rank.local_number), std::tuple(13, 16, 5));
}

TEST(Rank, ABadVariableIsNamed) {
  EXPECT_THAT([] { rank_with(srun({{"SLURM_LOCALID", "-1"}})); },
              ::testing::ThrowsMessage<Error>(HasSubstr("SLURM_LOCALID: '-1'")));
}

TEST(Rank, TheRanksOfAHostTakeEachGpuOnce) {
  for (const int64_t ranks : {1, 2, 3, 8}) {
    std::vector<int> takers(8);
    for (int64_t local = 0; local < ranks; ++local) {
      for (const size_t gpu : share_of({.local_number = local, .local_count = ranks}, 8))
        ++takers[gpu];
    }
    EXPECT_THAT(takers, ::testing::Each(1)) << ranks;
  }
}

TEST(Rank, GpusThatAreBoundToARankAreAllItsOwn) {
  EXPECT_THAT(share_of({.local_number = 5, .local_count = 8}, 1), ElementsAre(0));
  const auto share = [](const char* binding) {
    const Variables more{{"SLURM_GPUS_PER_TASK", "2"}, {"SLURMD_TRES_BIND", binding}};
    return share_of(rank_with(srun(more)).value_or(Rank{}), 2);
  };
  EXPECT_THAT(share("gpu:per_task:2"), ElementsAre(0, 1));
  EXPECT_THAT(share("gres/nic:closest+gres/gpu:verbose,mask:0x3,0xc"), ElementsAre(0, 1));
  EXPECT_THAT(share("gpu:none"), ElementsAre(1));
  EXPECT_THAT(share("gres/gpu:closest+gres/nic:per_task:1"), ElementsAre(1));
}

}  // namespace
}  // namespace warpgauge::testing
