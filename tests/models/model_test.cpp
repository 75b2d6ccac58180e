// Presets, paths, names, and how a model is shown.

#include "models/model.hpp"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "models/describe.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

using ::testing::Contains;
using ::testing::EndsWith;
using testing::error_from;
using ::testing::HasSubstr;
using testing::TempDir;

constexpr const char* kConfig = "{\r\n  \"hidden_size\": 640\r\n}\r\n";

/// Makes a folder the current one while it lives.
class InFolder {
 public:
  explicit InFolder(const fs::path& folder) { fs::current_path(folder); }
  InFolder(const InFolder&) = delete;
  InFolder& operator=(const InFolder&) = delete;
  ~InFolder() {
    std::error_code ignored;
    fs::current_path(before_, ignored);
  }

 private:
  fs::path before_ = fs::current_path();
};

std::string error_loading(const std::string& name) {
  return error_from([&] { load_model(name); });
}

TEST(Presets, HaveThePublishedDimensions) {
  // In the order of kDims, with 0 for none.
  const std::map<std::string, std::vector<int64_t>> published{
      {"Qwen3-8B", {4096, 36, 32, 8, 128, 128, 12288, 151936, 0, 0, 0, 0, 0}},
      {"Qwen3-30B-A3B", {2048, 48, 32, 4, 128, 128, 6144, 151936, 128, 8, 768, 0, 0}},
      {"Llama-3.1-8B", {4096, 32, 32, 8, 128, 128, 14336, 128256, 0, 0, 0, 0, 0}},
      {"Llama-3.1-70B", {8192, 80, 64, 8, 128, 128, 28672, 128256, 0, 0, 0, 0, 0}},
      {"DeepSeek-V3", {7168, 61, 128, 128, 192, 64, 18432, 129280, 256, 8, 2048, 8, 4}},
      {"Mixtral-8x7B", {4096, 32, 32, 8, 128, 128, 0, 32000, 8, 2, 14336, 0, 0}},
      {"Gemma-2-9B", {3584, 42, 16, 8, 256, 256, 14336, 256000, 0, 0, 0, 0, 0}},
      {"gpt-oss-20b", {2880, 24, 64, 8, 64, 64, 0, 201088, 32, 4, 2880, 0, 0}},
  };
  std::map<std::string, std::vector<int64_t>> loaded;
  for (const std::string& name : preset_names()) {
    const Model model = load_model(name);
    for (const Dim dim : kDims) loaded[model.name].push_back(model.find(dim).value_or(0));
  }
  EXPECT_EQ(loaded, published);
}

TEST(Presets, AreFoundInAnyCase) {
  EXPECT_EQ(load_model("qwen3-8b").name, "Qwen3-8B");
  EXPECT_EQ(load_model(" GPT-OSS-20B ").name, "gpt-oss-20b");
}

TEST(Presets, AMistakeGetsTheNearestName) {
  EXPECT_EQ(error_loading("llama3.1-70b"),
            "unknown model 'llama3.1-70b'; did you mean 'Llama-3.1-70B'?");
  EXPECT_THAT(error_loading("bert"), HasSubstr("choose from Qwen3-8B, Qwen3-30B-A3B"));
  EXPECT_THAT(error_loading(""), HasSubstr("unknown model ''"));
  EXPECT_EQ(error_loading("Qwen/Qwen3-8B"),
            "cannot find 'Qwen/Qwen3-8B'; did you mean the preset 'Qwen3-8B'?");
}

TEST(Presets, OutrankAFolderOfTheSameNameAndSaySo) {
  const TempDir dir;
  const InFolder inside(dir.write("Qwen3-8B/config.json", kConfig).parent_path().parent_path());
  EXPECT_EQ(load_model("Qwen3-8B").find(Dim::hidden), 4096);
  EXPECT_THAT(load_model("Qwen3-8B").notes, Contains(HasSubstr("give ./Qwen3-8B")));
  EXPECT_EQ(load_model("./Qwen3-8B").find(Dim::hidden), 640);
}

TEST(Files, AreNamedByStemOrFolder) {
  const TempDir dir;
  EXPECT_EQ(load_model(dir.write("tiny-1.5b.json", kConfig).string()).name, "tiny-1.5b");
  EXPECT_EQ(load_model(dir.write("tiny-2.5b", kConfig).string()).name, "tiny-2.5b");
  const fs::path folder = dir.write("Tiny-3.1/config.json", kConfig).parent_path();
  for (const fs::path& path : {folder, folder / "", folder / ".", folder / "config.json"}) {
    EXPECT_EQ(load_model(path.string()).name, "Tiny-3.1") << path;
  }
  const InFolder inside(folder);
  EXPECT_EQ(load_model("config.json").name, "Tiny-3.1");
  EXPECT_EQ(load_model(".").name, "Tiny-3.1");
}

TEST(Files, ASnapshotInTheCacheIsNamedByItsModel) {
  const TempDir dir;
  const fs::path blob = dir.write("models--acme--Tiny-1B/blobs/77aa", kConfig);
  const fs::path snapshot = dir.path() / "models--acme--Tiny-1B/snapshots/0123abcd";
  fs::create_directories(snapshot);
  fs::create_symlink(blob, snapshot / "config.json");
  const Model model = load_model(snapshot.string());
  EXPECT_EQ(model.name, "Tiny-1B");
  EXPECT_EQ(model.find(Dim::hidden), 640);
}

TEST(Files, MayHaveAMarkOrBeUtf16) {
  const TempDir dir;
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string(kConfig)) utf16 += {c, '\0'};
  for (const std::string& bytes : {utf16, "\xef\xbb\xbf" + std::string(kConfig)}) {
    EXPECT_EQ(load_model(dir.write("a.json", bytes).string()).find(Dim::hidden), 640);
  }
}

TEST(Files, WhatLooksLikeAPathGetsAFileError) {
  const TempDir dir;
  const InFolder inside(dir.path());
  EXPECT_EQ(error_loading("qwen3-8b.json"),
            "cannot read 'qwen3-8b.json': No such file or directory");
  EXPECT_EQ(error_loading("models/tiny"), "cannot read 'models/tiny': No such file or directory");
  EXPECT_EQ(error_loading("."), "cannot read './config.json': No such file or directory");
}

TEST(Files, AMistakeNamesTheFileAndTheKey) {
  const TempDir dir;
  const std::string path = dir.write("bad.json", R"({"hidden_size": -4})").string();
  EXPECT_EQ(error_loading(path),
            path + ": key 'hidden_size' must be a positive whole number, not -4");
}

TEST(Files, HaveASizeLimit) {
  const TempDir dir;
  const fs::path path = dir.write("weights.bin", "");
  fs::resize_file(path, kMaxTextBytes + 1);
  EXPECT_THAT(error_loading(path.string()), EndsWith("is over the limit of 16 MiB"));
}

TEST(Need, NamesTheModelAndTheKey) {
  const Model model{.name = "tiny", .dims = {{Dim::hidden, 64}}};
  const auto error_needing = [](const Model& from, Dim dim) {
    return error_from([&] { return from.need(dim); }, ErrorKind::unsupported);
  };
  EXPECT_EQ(model.need(Dim::hidden), 64);
  EXPECT_EQ(error_needing(model, Dim::vocab), "tiny does not give vocab_size");
  EXPECT_EQ(error_needing(model, Dim::ffn), "tiny does not give intermediate_size");
  EXPECT_EQ(error_needing(load_model("mixtral-8x7b"), Dim::ffn),
            "Mixtral-8x7B does not give intermediate_size for a dense layer");
}

TEST(Describe, AlignsTheDimensionsAndEscapesText) {
  const Model model{.name = "tiny\x1b[2J",
                    .dims = {{Dim::hidden, 4096}, {Dim::heads, 8}},
                    .notes = {"two\nlines"}};
  EXPECT_EQ(describe_model(model), R"(tiny\x1b[2J
  hidden                   4096
  layers              not given
  heads                       8
  kv_heads            not given
  head_dim            not given
  rotary_dim          not given
  ffn                 not given
  vocab               not given
  note: two\x0alines
)");
  EXPECT_THAT(describe_model(load_model("DeepSeek-V3")),
              HasSubstr("  expert_groups_kept          4\n"));
}

TEST(Describe, JsonHasEveryKeyWithNullForTheUnknown) {
  EXPECT_EQ(dump_json(to_json(load_model("Mixtral-8x7B"))),
            R"({"name":"Mixtral-8x7B","hidden":4096,"layers":32,"heads":32,"kv_heads":8,)"
            R"("head_dim":128,"rotary_dim":128,"ffn":null,"vocab":32000,"experts":8,)"
            R"("experts_per_token":2,"expert_ffn":14336,"expert_groups":null,)"
            R"("expert_groups_kept":null,"attention":[{"heads":32,"kv_heads":8,"head_dim":128,)"
            R"("causal":true,"window":null,"chunk":null,"softcap":null,"scale":null}],)"
            R"("step":{"unsupported":[],"qkv_bias":false,"head_norms":false,"post_norms":false,)"
            R"("activation":"silu","eps":1e-05,"logit_cap":0.0,"local_layers":"0",)"
            R"("local_rotary":false,"tied":false,"renormalize":true},"notes":[]})");
}

}  // namespace
}  // namespace warpgauge
