#include "core/results_search.hpp"

#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class FindResults : public ::testing::Test {
 protected:
  fs::path add(const std::string& folder) { return dir.write(folder + "/results.jsonl", ""); }

  TempDir dir;
};

TEST_F(FindResults, AtAnyDepthAndBelowOtherResults) {
  const std::vector files{add("top/a/b/c/d/e/f"), add("top/a"), add("top")};
  const FoundResults found = find_results(dir.path() / "top");
  EXPECT_EQ(found.files, files);
  EXPECT_THAT(found.warnings, IsEmpty());
  EXPECT_THAT(find_results(files[1]).files, ElementsAre(files[1]));
}

TEST_F(FindResults, FollowsLinksAndFindsAFileOnceUnderItsOwnName) {
  const fs::path own = add("top/run");
  add("elsewhere");
  const fs::path top = dir.path() / "top";
  fs::create_directory_symlink("run", top / "latest");
  fs::create_directory_symlink("..", top / "run/loop");
  fs::create_directory_symlink("../elsewhere", top / "far");
  fs::create_symlink(own, top / "results.jsonl");
  EXPECT_THAT(find_results(top).files, ElementsAre(top / "far/results.jsonl", own));
}

TEST_F(FindResults, NamesWhatItSkips) {
  add("a");
  const fs::path own = add("b");
  fs::copy_file(own, dir.path() / "b/node7.JSONL.gz");
  fs::create_directory_symlink("unmounted", dir.path() / "b/gone");
  fs::create_directory_symlink("..", dir.path() / "b/up");
  const FoundResults found = find_results(dir.path() / "b");
  EXPECT_THAT(found.files, ElementsAre(own));
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("node7.JSONL.gz: skipped"),
                                          EndsWith("gone: skipped, as the link is broken"),
                                          EndsWith("up: skipped, as it links to a parent folder")));
}

TEST_F(FindResults, InAFolderWithoutAnyIsAnErrorThatNamesANearMiss) {
  const fs::path renamed = dir.write("base.jsonl", "");
  EXPECT_THAT(error_from([&] { return find_results(dir.path()); }),
              AllOf(HasSubstr("holds no results.jsonl"), HasSubstr(renamed.string())));
}

TEST_F(FindResults, GivesAFolderThatCannotBeListedForReadingToFail) {
  const fs::path hidden = add("locked");
  fs::permissions(hidden.parent_path(), fs::perms::none);
  const FoundResults found = find_results(dir.path());
  fs::permissions(hidden.parent_path(), fs::perms::owner_all);
  EXPECT_THAT(found.files, ElementsAre(hidden));
}

}  // namespace
}  // namespace warpgauge::testing
