// GGUF models on disk: names, folders and split models.

#include <sys/stat.h>

#include <tuple>

#include "models/gguf_builder.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kFirst = "fused-00001-of-00002.gguf";
constexpr const char* kSecond = "fused-00002-of-00002.gguf";

Model load(const fs::path& path) { return load_model(path.string()); }

std::string error_loading(const fs::path& path) {
  return error_from([&] { load(path); });
}

GgufBuilder as_part(GgufBuilder file, int index, int count) {
  file.keys["split.no"] = u32_value(index);
  file.keys["split.count"] = u32_value(count);
  return file;
}

TEST(GgufFiles, AreKnownByTheirMagic) {
  const TempDir dir;
  GgufBuilder file = small_llama();
  file.keys["general.name"] = text_value("Tiny\n1B");
  const std::map<std::string, std::string> names{{"tiny-1.5b.Q4_K.GGUF", "tiny-1.5b.Q4_K"},
                                                 {"tiny.bin", "tiny.bin"},
                                                 {"tiny.json", "tiny.json"},
                                                 {"sha256-77aa", R"(Tiny\x0a1B)"}};
  for (const auto& [file_name, name] : names) {
    EXPECT_EQ(load(dir.write(file_name, file.header())).name, name);
  }
  EXPECT_THAT(error_loading(dir.write("old.bin", "tjgg")), HasSubstr("the old ggjt format"));
}

TEST(GgufFiles, TheExtensionAloneGetsAGgufError) {
  const TempDir dir;
  const fs::path empty = dir.write("a.gguf", "");
  EXPECT_EQ(error_loading(empty), empty.string() + ": this is not a GGUF file: it is empty");
  EXPECT_EQ(error_loading("absent.gguf"), "cannot read 'absent.gguf': No such file or directory");
  ASSERT_EQ(mkfifo((dir.path() / "pipe.gguf").c_str(), 0600), 0);
  EXPECT_THAT(error_loading(dir.path() / "pipe.gguf"), EndsWith("is not a regular file"));
}

TEST(GgufFiles, TheDataIsNotRead) {
  const TempDir dir;
  GgufBuilder file = small_llama();
  file.tensors["large"] = record({1U << 18U, 1U << 18U}, kF16);
  const fs::path sparse = dir.write("large.gguf", file.header());
  fs::resize_file(sparse, 129 * kGiB);
  EXPECT_EQ(load(sparse).notes.size(), 0);
}

TEST(GgufFiles, AFolderMayHoldOneModel) {
  const TempDir dir;
  for (const char* name : {"a.gguf", "mmproj-a.gguf", "._a.gguf", "README.md", "sub.gguf/b.gguf"}) {
    std::ignore = dir.write(name, small_llama().header());
  }
  EXPECT_EQ(load(dir.path()).name, "a");
  std::ignore = dir.write("b.gguf", "");
  EXPECT_THAT(error_loading(dir.path()),
              EndsWith("holds 2 GGUF models; give one of them, such as 'a.gguf'"));
  std::ignore = dir.write("config.json", R"({"hidden_size": 640})");
  EXPECT_EQ(load(dir.path()).find(Dim::hidden), 640);
}

TEST(GgufParts, AnyPartOrTheirFolderGivesTheWhole) {
  const TempDir dir;
  for (const fs::path& path : {dir.write(kFirst, fixture_bytes(kFirst)),
                               dir.write(kSecond, fixture_bytes(kSecond)), dir.path()}) {
    const Model model = load(path);
    EXPECT_EQ(model.name, "fused");
    EXPECT_EQ(model.find(Dim::ffn), 12);
    EXPECT_EQ(model.find(Dim::kv_heads), 1);
    using enum Matrix;
    const decltype(model.matrix_types) types{{q, {"bf16"}},    {k, {"bf16"}},   {v, {"bf16"}},
                                             {o, {"f16"}},     {gate, {"f16"}}, {up, {"f16"}},
                                             {down, {"bf16"}}, {head, {"f32"}}};
    EXPECT_EQ(model.matrix_types, types);
    EXPECT_THAT(model.notes, Not(Contains(HasSubstr("cut off"))));
  }
}

TEST(GgufParts, AMissingOrDamagedPartIsNamed) {
  const TempDir dir;
  const fs::path first = dir.write(kFirst, fixture_bytes(kFirst));
  EXPECT_EQ(error_loading(first),
            first.string() + ": part 2 of 2 is missing: there is no '" + kSecond + "' beside it");
  const fs::path second = dir.write(kSecond, fixture_bytes(kSecond));
  fs::resize_file(second, fs::file_size(second) - 5);
  EXPECT_THAT(load(first).notes, Contains(HasSubstr("cut off, 5 B short")));
  fs::resize_file(second, 50);
  EXPECT_THAT(error_loading(first), HasSubstr(second.string() + ": key "));
  EXPECT_THAT(error_loading(dir.write("renamed.gguf", fixture_bytes(kFirst))),
              EndsWith("unless its name ends in -00001-of-00002.gguf"));
}

TEST(GgufParts, MustBelongTogether) {
  const TempDir dir;
  const fs::path first = dir.write(kFirst, fixture_bytes(kFirst));
  const auto error_with_second = [&](const GgufBuilder& file) {
    std::ignore = dir.write(kSecond, file.header());
    return error_loading(first);
  };
  EXPECT_THAT(error_with_second(as_part({}, 1, 3)), EndsWith("it is part 2 of 3, not 2 of 2"));
  EXPECT_THAT(error_with_second(as_part({}, 2, 2)), EndsWith("but split.count is only 2"));
  EXPECT_THAT(error_with_second(as_part({}, 1, 10'001)), EndsWith("over the limit of 10000"));
  EXPECT_THAT(error_with_second(as_part({}, 1, 2)), EndsWith("but split.tensors.count is 6"));
  EXPECT_THAT(error_with_second(as_part(small_llama(), 1, 2)), EndsWith("earlier part has it too"));
}

TEST(GgufParts, AMergedFileIsWhole) {
  const TempDir dir;
  EXPECT_EQ(load(dir.write("a.gguf", as_part(small_llama(), 0, 0).header())).find(Dim::layers), 3);
}

}  // namespace
}  // namespace warpgauge::testing
