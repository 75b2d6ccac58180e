#include <gmock/gmock.h>

#include "core/json.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Result stored(const char* changes) {
  Json json{{"benchmark", "op/add"}, {"impl", "cuda"}, {"status", "ok"}};
  json.update(parse_json(changes));
  return result_from_json(json);
}

TEST(Migration, InfersTheKind) {
  using enum BenchmarkKind;
  EXPECT_EQ(stored(R"({"primary":"time_us"})").kind, kernel);
  EXPECT_EQ(stored(R"({"status":"crashed"})").kind, kernel);
  EXPECT_EQ(stored(R"({"benchmark":"new/probe","case":{"rows":1}})").kind, probe);
  EXPECT_EQ(stored(R"({"benchmark":"memory/tlb","status":"crashed"})").kind, probe);
  EXPECT_EQ(stored(R"({"benchmark":"memory/dram","status":"crashed"})").kind, ceiling);
  EXPECT_EQ(stored(R"({"benchmark":"tensor/ceiling","case":{"rows":1}})").kind, ceiling);
}

TEST(Migration, InfersTheRoleAndThePlugin) {
  EXPECT_EQ(stored("{}").role, ImplRole::ours);
  EXPECT_TRUE(is_peer(stored(R"({"impl":"torch_compile"})")));
  EXPECT_TRUE(is_peer(stored(R"({"impl":"cutlass"})")));
  EXPECT_EQ(repeat_command(stored(R"({"benchmark":"user/mine"})")), "");
  const Result plugin = stored(R"({"impl":"mine","notes":["plugin: my/mine.py"]})");
  EXPECT_EQ(plugin.role, ImplRole::user);
  EXPECT_EQ(repeat_command(plugin), "warpgauge run op/add --impl plugin --plugin my/mine.py");
}

TEST(Migration, InfersTheFlagsAndKeepsTheNotes) {
  const Result row = stored(R"({"notes":["the GPU was busy", "launch-bound",
      "above the physical limit", "fast and lossy: the factors are rounded to fp16",
      "emulated: Hopper has no int4 tensor cores"]})");
  EXPECT_EQ(to_json(row).at("flags").dump(),
            R"(["busy","launch_bound","above_limit","lossy","emulated"])");
  EXPECT_EQ(row.notes.size(), 5);
  EXPECT_THAT(stored(R"({"notes":["served from the cache"]})").flags, IsEmpty());
}

TEST(Migration, LeavesWhatARowSaysOfItself) {
  const Result row = stored(R"({"impl":"torch","kind":"probe","role":"ours","flags":[],
      "notes":["the GPU was busy","plugin: mine.py"]})");
  EXPECT_EQ(facts_json(row).dump(), R"({"kind":"probe","role":"ours","flags":[]})");
}

TEST(Facts, AreReadAsTheyAreWritten) {
  const Result row = stored(R"({"kind":"ceiling","role":"user","plugin":"a.cu",
      "flags":["of a later version","busy"],"throttle_reasons":["thermal"]})");
  EXPECT_THAT(row.flags, ElementsAre(RowFlag::busy));
  EXPECT_EQ(facts_json(result_from_json(to_json(row))).dump(),
            R"({"kind":"ceiling","role":"user","flags":["busy","throttled"],"plugin":"a.cu"})");
  EXPECT_THAT(testing::error_from([] { stored(R"({"role":"pear"})"); }), HasSubstr("'peer'"));
  EXPECT_THAT(testing::error_from([] { stored(R"({"flags":"busy"})"); }), HasSubstr("'flags'"));
}

}  // namespace
}  // namespace warpgauge
