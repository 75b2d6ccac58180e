// Text files, JSON and other programs.

#include "core/files.hpp"

#include <filesystem>
#include <string>
#include <vector>

#include "core/data_files.hpp"
#include "core/environment.hpp"
#include "core/filter.hpp"
#include "core/fixtures.hpp"
#include "core/json.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

using ::testing::ElementsAre;
using ::testing::EndsWith;
using testing::error_from;
using testing::FileSizeLimit;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::ScopedVariable;
using testing::TempDir;
using testing::utf16;

std::vector<std::string> lines_of(const fs::path& path) {
  std::vector<std::string> lines;
  LineReader reader(path);
  while (const auto line = reader.next()) lines.push_back(*line);
  return lines;
}

TEST(TextFiles, BecomeUtf8WithoutAMark) {
  const TempDir dir;
  const std::string text = "caf\u00e9 \U0001f600";
  for (const std::string& bytes : {text, "\xef\xbb\xbf" + text, utf16(u"caf\u00e9 \U0001f600"),
                                   utf16(u"caf\u00e9 \U0001f600", true)}) {
    EXPECT_EQ(read_text_file(dir.write("a", bytes)), text);
    EXPECT_THAT(lines_of(dir.path() / "a"), ElementsAre(text));
  }
}

TEST(TextFiles, LinesEndInAnyWay) {
  const TempDir dir;
  EXPECT_THAT(lines_of(dir.write("a", "a\r\nb\n\nc\rd")), ElementsAre("a", "b", "", "c", "d"));
  EXPECT_THAT(lines_of(dir.write("a", utf16(u"a\r\nb\r\n"))), ElementsAre("a", "b"));
  EXPECT_THAT(lines_of(dir.write("a", "")), IsEmpty());
}

TEST(TextFiles, Mistakes) {
  const TempDir dir;
  EXPECT_THAT(error_from([&] { read_text_file(dir.path() / "none"); }),
              EndsWith("none': No such file or directory"));
  EXPECT_THAT(error_from([&] { read_text_file(dir.path()); }), EndsWith("is a folder, not a file"));
  EXPECT_THAT(error_from([&] { read_text_file(dir.write("a", utf16(u"a") + "b")); }),
              HasSubstr("not valid UTF-16"));
}

TEST(TextFiles, Limits) {
  const TempDir dir;
  const fs::path path = dir.write("a", "");
  fs::resize_file(path, kMaxTextBytes);
  EXPECT_EQ(read_text_file(path).size(), kMaxTextBytes);
  EXPECT_EQ(lines_of(path).at(0).size(), kMaxTextBytes);
  fs::resize_file(path, kMaxTextBytes + 1);
  EXPECT_THAT(error_from([&] { read_text_file(path); }), EndsWith("a is over the limit of 16 MiB"));
  EXPECT_THAT(error_from([&] { lines_of(path); }),
              EndsWith("a:1: the line is over the limit of 16 MiB"));
}

TEST(TextFiles, AFailedWriteKeepsTheOldText) {
  const TempDir dir;
  const fs::path path = dir.write("a", "first");
  write_text_file(path, "second");
  const auto overfill = [&] {
    const FileSizeLimit limit(100);
    write_text_file(path, std::string(1000, 'x'));
  };
  EXPECT_THAT(error_from(overfill, ErrorKind::failed), EndsWith("a': File too large"));
  EXPECT_EQ(read_text_file(path), "second");
  EXPECT_EQ(std::distance(fs::directory_iterator(dir.path()), {}), 1);
  EXPECT_THAT(error_from([&] { write_text_file(path / "b", ""); }), EndsWith("Not a directory"));
}

TEST(TextFiles, AreWrittenThroughALink) {
  const TempDir dir;
  fs::create_symlink(dir.write("target", "old"), dir.path() / "link");
  write_text_file(dir.path() / "link", "new");
  EXPECT_EQ(read_text_file(dir.path() / "target"), "new");
}

TEST(TextFiles, KeepTheirMode) {
  const TempDir dir;
  const fs::path path = dir.write("a", "old");
  fs::create_symlink("a", dir.path() / "link");
  for (const fs::perms mode : {fs::perms{0600}, fs::perms{0664}, fs::perms{0750}}) {
    fs::permissions(path, mode);
    for (const char* name : {"a", "link"}) {
      write_text_file(dir.path() / name, name);
      EXPECT_EQ(read_text_file(path), name);
      EXPECT_EQ(fs::status(path).permissions(), mode);
    }
  }
}

TEST(TextFiles, AFailedWriteThroughALinkKeepsTheOldText) {
  const TempDir dir;
  fs::create_symlink(dir.write("target", "old"), dir.path() / "link");
  const auto overfill = [&] {
    const FileSizeLimit limit(100);
    write_text_file(dir.path() / "link", std::string(1000, 'x'));
  };
  EXPECT_THAT(error_from(overfill, ErrorKind::failed), EndsWith("link': File too large"));
  EXPECT_EQ(read_text_file(dir.path() / "target"), "old");
}

TEST(TextFiles, ThatWereReadAreKnownByAnyLink) {
  const TempDir dir;
  const fs::path path = dir.write("a", "text");
  fs::create_symlink(path, dir.path() / "soft");
  fs::create_hard_link(path, dir.path() / "hard");
  read_text_file(path);
  EXPECT_TRUE(was_read(dir.path() / "soft"));
  EXPECT_TRUE(was_read(dir.path() / "hard"));
  EXPECT_FALSE(was_read(dir.path() / "absent"));
}

TEST(DataFiles, AreBuiltIn) {
  EXPECT_TRUE(parse_json(data_file("datasheet.json")).contains("cards"));
  EXPECT_EQ(error_from([] { data_file("none"); }, ErrorKind::failed), "this build lacks data/none");
}

TEST(JsonText, NestsUpToTheLimit) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(dump_json(parse_json(nested(64))), nested(64));
  EXPECT_THAT(error_from([&] { parse_json(nested(65)); }), EndsWith("limit of 64"));
  EXPECT_THAT(error_from([&] { parse_json(nested(1'000'000)); }), EndsWith("limit of 64"));
  EXPECT_EQ(parse_json("\"\\\"" + nested(100) + "\""), "\"" + nested(100));
}

TEST(JsonText, HasALimitOnKeys) {
  std::string keys = R"("0":0)";
  for (int i = 1; i < 10'000; ++i) keys += ",\"" + std::to_string(i) + "\":0";
  EXPECT_EQ(parse_json("{" + keys + "}").size(), 10'000U);
  EXPECT_THAT(error_from([&] { parse_json("{" + keys + R"(,"a":0})"); }),
              EndsWith("limit of 10000"));
}

TEST(JsonText, IsStrict) {
  EXPECT_THAT(error_from([] { parse_json("{\n\"a\": ?}"); }), HasSubstr("line 2, column 6"));
  const std::vector<std::string> texts{
      "", "[NaN]", "[1,]", "{} {}", "[1e999]", "\"\xff\"", std::string("{}\0{}", 5)};
  for (const std::string& text : texts) {
    EXPECT_THAT(error_from([&] { parse_json(text); }), HasSubstr("not valid JSON")) << text;
  }
  EXPECT_EQ(dump_json(Json("a\xff\n")), "\"a\ufffd\\n\"");
}

TEST(Filter, PassesMoreBytesThanAPipeHoldsAndItsWordsAsTheyAre) {
  const TempDir dir;
  const fs::path program =
      dir.write_script("copy", R"(printf %s "$1"; cat /dev/stdin; echo a >&2)");
  const std::string bytes = std::string(1'000'000, '\0') + "\xff\r\n";
  EXPECT_TRUE(run_filter({program, "$HOME *"}, bytes) == "$HOME *" + bytes);
  EXPECT_EQ(run_filter({program}, ""), "");
}

TEST(Filter, ThatFailsGivesTheFirstLineOfItsComplaint) {
  const TempDir dir;
  const auto failure = [](const fs::path& program) {
    return error_from([&] { run_filter({program}, "input"); }, ErrorKind::failed);
  };
  EXPECT_THAT(failure(dir.write_script("loud", R"(echo out; printf '\nbad\nmore' >&2; exit 1)")),
              EndsWith("loud failed: bad"));
  EXPECT_THAT(failure(dir.write_script("killed", "kill -KILL $$")), EndsWith("killed failed"));
  EXPECT_THAT(failure(dir.path() / "absent"), HasSubstr("cannot start"));
}

TEST(Programs, OnThePathAreFilesThatCanBeRun) {
  const TempDir dir;
  const fs::path text = dir.write("a/tool", "");
  const fs::path folder = dir.write("b/tool/inside", "").parent_path();
  const fs::path program = dir.write_script("c/tool", "true");
  const ScopedVariable path("PATH", text.parent_path().string() + ":" +
                                        folder.parent_path().string() + ":" +
                                        program.parent_path().string());
  EXPECT_EQ(find_on_path("tool"), program);
  EXPECT_EQ(find_on_path("absent"), std::nullopt);
}

}  // namespace
}  // namespace warpgauge
