// From what the user typed to cases, GPUs, folders and requests.

#include "run/plan.hpp"
#include "run/assignments.hpp"

#include <set>

#include "core/fixtures.hpp"
#include "core/text.hpp"
#include "run/catalogue.hpp"
#include "run/ceiling_plan.hpp"
#include "run/device_choice.hpp"
#include "run/launcher.hpp"
#include "run/protocol.hpp"
#include "run/run_folder.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Words = std::vector<std::string>;

Words selected(const Words& patterns) {
  Words names;
  for (const Benchmark* benchmark : select_benchmarks(patterns)) names.push_back(benchmark->name);
  return names;
}

Words params_of(const std::vector<Case>& cases) {
  Words all(cases.size());
  std::ranges::transform(cases, all.begin(), [](const Case& c) { return to_string(c.params); });
  return all;
}

Words planned(const Selection& selection) { return params_of(make_plan(selection).cases); }

std::string refusal(const Selection& selection) {
  return error_from([&] { make_plan(selection); });
}

TEST(Patterns, TakeNamesGroupsAndGlobs) {
  EXPECT_THAT(selected({"Softmax", "op/add,dram,", "add"}),
              ElementsAre("op/softmax", "op/add", "memory/dram"));
  EXPECT_THAT(selected({"op/"}), Each(StartsWith("op/")));
  EXPECT_THAT(selected({"op"}), IsSupersetOf({"op/add", "op/swi_glu"}));
  EXPECT_THAT(selected({"op/*norm*"}), Each(HasSubstr("norm")));
  EXPECT_THAT(selected({"rms_*"}), Contains("op/rms_norm"));
  EXPECT_EQ(selected({"all"}), selected({}));
}

TEST(Patterns, AShortNameMeansOneBenchmark) {
  EXPECT_THAT(selected({"decode", "prefill"}),
              ElementsAre("attention/decode", "attention/prefill"));
  EXPECT_THAT(selected({"*/decode"}), ElementsAre("attention/decode", "step/decode"));
  EXPECT_THAT(select_names({"decode"}, {"op/add", "step/decode"}), ElementsAre("step/decode"));
  for (const std::string& name : selected({"all"})) {
    const std::string bare = name.substr(name.find('/') + 1);
    const Words found = selected({bare});
    if (!found.front().starts_with(bare + "/")) {
      EXPECT_EQ(found.size(), 1U) << bare;
    }
  }
}

TEST(Patterns, ThatMatchNothingGiveTheNearestName) {
  EXPECT_THAT(error_from([] { selected({"rms_nrom"}); }), HasSubstr("did you mean 'rms_norm'"));
  EXPECT_THAT(error_from([] { selected({"op/swi_gl"}); }), HasSubstr("'op/swi_glu'"));
  EXPECT_THAT(error_from([] { selected({""}); }), HasSubstr("empty"));
}

TEST(Options, ReadTokensAndImplementations) {
  EXPECT_THAT(parse_tokens({"1..4, 100", "4Ki"}), ElementsAre(1, 2, 4, 100, 4096));
  for (const char* bad : {"0", "-1", "4x4", "1,000", "many"})
    EXPECT_THAT(error_from([&] { parse_tokens({bad}); }), HasSubstr("neither a count"));
  const auto add = select_benchmarks({"add"});
  EXPECT_THAT(parse_impls({"PyTorch,torch.compile"}, add), ElementsAre("torch", "torch_compile"));
  EXPECT_EQ(parse_impls({"all"}, add), add[0]->impls());
  EXPECT_THAT(error_from([&] { parse_impls({"all,tritn"}, add); }), HasSubstr("'triton'"));
}

TEST(Options, NeverSplitACountAtASeparatorOfThousands) {
  for (const char* list : {"16,384", "1,16,384", "128,256", "4096,128,256", "1..32,768"})
    EXPECT_THAT(error_from([&] { parse_tokens({list}); }), HasSubstr("one number or two")) << list;
  for (const char* list : {"4,096", "16 384", "32.000"})
    EXPECT_THAT(error_from([&] { parse_tokens({list}); }), HasSubstr("of thousands")) << list;
  EXPECT_THAT(parse_tokens({"1,16,256"}), ElementsAre(1, 16, 256));
  EXPECT_THAT(parse_tokens({"16, 384"}), ElementsAre(16, 384));
  EXPECT_THAT(parse_tokens({"16", "384"}), ElementsAre(16, 384));
}

TEST(Options, ReadAssignmentsAsTheKindOfTheirDefaults) {
  const std::vector<Parameter> known{{"k", int64_t{1}}, {"reps", Shape{1}}, {"p", 0.5}};
  const auto read = [&](const Words& given) { return to_string(parse_assignments(given, known)); };
  EXPECT_EQ(read({"K = 50,reps=1,4", "p=1e-3"}), "k=50 reps=1x4 p=0.001");
  for (const Words& twice : {Words{"k=1,k=2"}, {"p=1,k=1", "K=2"}, {"k=1", "k=1"}})
    EXPECT_THAT(error_from([&] { read(twice); }), StartsWith("k is given twice"));
  EXPECT_THAT(error_from([&] { read({"reps=1,536"}); }), HasSubstr("one number or two"));
  EXPECT_THAT(error_from([&] { read({"k=1", "2"}); }), HasSubstr("expected KEY=VALUE"));
  EXPECT_THAT(error_from([&] { read({"k=32,000"}); }), StartsWith("k: "));
  EXPECT_THAT(error_from([&] { read({"p=nan"}); }), StartsWith("p: "));
  EXPECT_THAT(error_from([&] { read({"rep=1"}); }), HasSubstr("did you mean 'reps'"));
  EXPECT_THAT(error_from([&] { read({"dtype=fp16"}); }), HasSubstr("use --dtype"));
}

TEST(Options, ReadListsOfValues) {
  const std::vector<Parameter> known{
      {"k", int64_t{1}}, {"reps", Shape{1}}, {"p", 0.5}, {"pdl", true}, {"ptx", std::string()}};
  const auto read = [&](const std::string& given) {
    Words all;
    for (const Params& params : combinations(parse_value_lists({given}, known), known))
      all.push_back(to_string(params));
    return all;
  };
  EXPECT_THAT(read("k=1,2,p=0,0.5"), ElementsAre("k=1 p=0", "k=1 p=0.5", "k=2 p=0", "k=2 p=0.5"));
  EXPECT_THAT(read("reps=1x4,[2],(3, 1),k=1"),
              ElementsAre("reps=1x4 k=1", "reps=2 k=1", "reps=3x1 k=1"));
  EXPECT_THAT(read("k=1,2,ptx=add d, x, a=b"),
              ElementsAre("k=1 ptx=add d, x, a=b", "k=2 ptx=add d, x, a=b"));
  for (const char* one : {"reps=1,4", "reps=[1,4]", "reps=1, 4,"})
    EXPECT_THAT(read(one), ElementsAre("reps=1x4")) << one;
  for (const char* two : {"k=64, 128", "k=1024,512", "k=1KiB,128KiB"})
    EXPECT_THAT(read(two), SizeIs(2)) << two;
  for (const char* three : {"k=64,128,256", "k=10,50,100"})
    EXPECT_THAT(read(three), SizeIs(3)) << three;
  for (const char* doubtful : {"k=151,936", "k=128,256", "k=1,500KiB", "p=1,500"})
    EXPECT_THAT(error_from([&] { read(doubtful); }), HasSubstr("one number or a list")) << doubtful;
  for (const char* padded : {"k=32,000,64", "p=0,001"})
    EXPECT_THAT(error_from([&] { read(padded); }), HasSubstr("starts with 0")) << padded;
  EXPECT_THAT(error_from([&] { read("reps=3,5x5"); }), HasSubstr("one shape or several"));
  EXPECT_THAT(error_from([&] { read("k=,1"); }), HasSubstr("a value is missing"));
  EXPECT_THAT(error_from([&] { read("pdl=on,off"); }), StartsWith("pdl takes one value"));
  const std::string many = join(Words(101, "1"), ",");
  EXPECT_THAT(error_from([&] { read("k=" + many + ",p=" + many); }), HasSubstr("combinations"));
}

TEST(Plans, SweepEachListForTheBenchmarksThatHaveItsKey) {
  EXPECT_THAT(
      planned({.patterns = {"topk", "neg"}, .shapes = {"4x64", "4x8"}, .assignments = {"k=2,9,2"}}),
      ElementsAre("fp16 4x64 k=2", "fp16 4x64 k=9", "fp16 4x8 k=2", "fp16 4x64", "fp16 4x8"));
  EXPECT_THAT(planned({.patterns = {"memory/latency"}, .assignments = {"hint=ca,cg,samples=3"}}),
              ElementsAre("hint=ca", "hint=cg"));
  const Selection misspelt{.patterns = {"memory/latency"}, .assignments = {"hint=ca,cx"}};
  EXPECT_THAT(error_from([&] { planned(misspelt); }), StartsWith("--set: no case takes hint=cx"));
}

TEST(ShapeFiles, GiveTheSameShapesHoweverTheyWereSaved) {
  const TempDir dir;
  for (const std::string& text :
       Words{"16x4096\n3x5", "\xef\xbb\xbf# mine\r\n\r\n16 4096 # first\r\n  3,5\r\n",
             "16x4096\r3x5\r", "rows;width;\n\"16\";\"4096\";\n;;\n3;5;\n",
             "\tdim0\tdim1\n\t16\t4096\n\t3\t5\n", "[16, 4096],\n[3, 5]\n",
             R"([[16, 4096], "3x5"])", utf16(u"16x4096\r\n3x5\r\n")}) {
    EXPECT_THAT(read_shapes(dir.write("s", text)), ElementsAre(Shape{16, 4096}, Shape{3, 5}))
        << text;
  }
}

TEST(ShapeFiles, ReadSeparatorsOfThousandsWithinACell) {
  const TempDir dir;
  for (const std::string& text :
       Words{"rows,width\n16,\"12,288\"\n256,\"151,936\"\n", "16;12,288\n256;151,936\n",
             "16\t12 288\n256\t151\u202f936\n", "\"16\",\"12'288\"\n\"256\",\"151'936\"\n"}) {
    EXPECT_THAT(read_shapes(dir.write("s", text)),
                ElementsAre(Shape{16, 12'288}, Shape{256, 151'936}))
        << text;
  }
}

TEST(ShapeFiles, TakeAShortPairForTwoDimensionsIfAnotherLineHasTwo) {
  const TempDir dir;
  for (const std::string& text : Words{"rows,width\n16,128", "16,128\n16,4096", "16 128\n4 8"})
    EXPECT_EQ(read_shapes(dir.write("s", text)).front(), (Shape{16, 128})) << text;
  for (const std::string& text :
       Words{"rows,width\n16,12,288", "16,4096\n16,12,288", "512\n12,288", "size\n12 288",
             "8\n\"12,288\"", "rows,width\n16,12 288", "1,2,3\n16, 12,288"}) {
    EXPECT_THAT(error_from([&] { read_shapes(dir.write("s", text)); }),
                AllOf(HasSubstr("s:2: "), HasSubstr("one number or two")))
        << text;
  }
}

TEST(ShapeFiles, AreRefusedByLineWhereAShapeWouldBeLostOrChanged) {
  const TempDir dir;
  for (const auto& entry : std::map<std::string, std::string>{
           {"1x2\n\n0x4\n", "s:3: shape '0x4'"},
           {"Bx4096\n1x2\n", "s:1: shape 'Bx4096'"},
           {"rows,width\n,4096\n", "s:2: it starts in another column"},
           {"1,2\n16,,4096\n", "s:2: shape '16,,4096'"},
           {"1;2\n16;4,5\n", "s:2: the cell '4,5' is not a whole number"},
           {"1;2\n16;32.000\n", "s:2: shape '16, 32.000'"},
           {"1,2\n16,#N/A\n", "s:2: a cell holds #N/A"},
           {"#DIV/0!,8\n1,2\n", "s:1: a cell holds #DIV/0!"},
           {"rows,width\n16,\n256,\n", "s: the heading has 2 columns"},
           {"rows,width\n", "s holds no shapes"},
           {"[[1, 2], [null]]", "s: shape '[null]'"},
           {"1..2^15x1..2^15x1..2^15x1..2^15\n1..2^15x1..2^15x1..2^15x1..2^15", "100,000"}}) {
    EXPECT_THAT(error_from([&] { read_shapes(dir.write("s", entry.first)); }),
                HasSubstr(entry.second));
  }
}

TEST(Planning, CrossesTypesAndShapesAndMeasuresACaseOnce) {
  EXPECT_THAT(
      planned(
          {.patterns = {"add"}, .dtypes = {"half,BF16", "fp16"}, .shapes = {"1..2x8", "[2, 8]"}}),
      ElementsAre("fp16 1x8", "fp16 2x8", "bf16 1x8", "bf16 2x8"));
}

TEST(Planning, GivesAParameterOnlyToTheBenchmarksThatHaveIt) {
  const Plan plan = make_plan({.patterns = {"add", "rms_norm"},
                               .shapes = {"8"},
                               .assignments = {"eps=0.5,pdl=off"},
                               .seed = "7"});
  EXPECT_THAT(params_of(plan.cases), ElementsAre("fp16 8", "fp16 8 eps=0.5"));
  EXPECT_EQ(to_string(plan.settings.changed), "pdl=off seed=7");
}

TEST(Planning, GivesAShapeThatModelsShareEachOrigin) {
  const Plan plan =
      make_plan({.patterns = {"add"}, .models = {"qwen3-8b,llama-3.1-8b"}, .steps = {{"16"}}});
  ASSERT_THAT(params_of(plan.cases), ElementsAre("fp16 16x4096"));
  EXPECT_EQ(plan.cases[0].size_class, "model");
  EXPECT_THAT(plan.cases[0].origins, ElementsAre(Origin{"Qwen3-8B", {"tokens", "hidden"}},
                                                 Origin{"Llama-3.1-8B", {"tokens", "hidden"}}));
}

TEST(Planning, LeavesCompilersOutOfTheOverview) {
  for (const Case& one : make_plan({}).cases) {
    EXPECT_TRUE(one.benchmark->in_overview);
    EXPECT_THAT(one.impls,
                Each(Not(::testing::AnyOf("triton", "torch_compile", "deepgemm", "flashinfer"))));
  }
}

TEST(Planning, TakesOneCaseOfAttentionAndOfEachLayerIntoTheOverview) {
  std::multiset<std::string> names;
  for (const Case& one : make_plan({}).cases) names.insert(one.benchmark->name);
  for (const char* name :
       {"attention/prefill", "attention/decode", "gemm/fp8_block", "gemm/w4a16", "gemm/moe"}) {
    EXPECT_EQ(names.count(name), 1) << name;
  }
}

TEST(Planning, SamplesEveryGroupInTheOverview) {
  const auto group_of = [](const Benchmark* one) { return split(one->name, "/").front(); };
  std::set<std::string> all;
  for (const Benchmark* benchmark : all_benchmarks()) all.insert(group_of(benchmark));
  all.erase("step");
  std::set<std::string> sampled;
  std::set<std::string> formats;
  for (const Case& one : make_plan({}).cases) {
    sampled.insert(group_of(one.benchmark));
    if (one.params.find("format") != nullptr) formats.insert(one.params.text("format"));
  }
  EXPECT_EQ(sampled, all);
  EXPECT_THAT(formats, ElementsAre("q4_0"));
}

TEST(Planning, SkipsWhatABenchmarkCannotTakeAndSaysSoBriefly) {
  const Plan plan = make_plan({.patterns = {"swi_glu"}, .shapes = {"1..128x5", "8"}});
  EXPECT_THAT(plan.cases, SizeIs(1));
  ASSERT_THAT(plan.notes, SizeIs(6));
  EXPECT_THAT(plan.notes.front(), StartsWith("skipped op/swi_glu fp16 1x5: "));
  EXPECT_EQ(plan.notes.back(), "skipped 3 more of op/swi_glu");
  EXPECT_THAT(refusal({.patterns = {"swi_glu"}, .shapes = {"5"}}), HasSubstr("even"));
  EXPECT_THAT(refusal({.patterns = {"add"}, .shapes = {"2^62"}}), HasSubstr("64 bits"));
}

TEST(Planning, NamesTheModelThatLacksALayer) {
  EXPECT_THAT(refusal({.patterns = {"gemm/moe"}, .models = {"qwen3-8b"}}),
              HasSubstr("has no layer for gemm/moe"));
}

TEST(Planning, RefusesAnOptionThatWouldChangeNothing) {
  EXPECT_THAT(refusal({.patterns = {"dram"}, .dtypes = {"fp32"}}), StartsWith("--dtype"));
  EXPECT_THAT(refusal({.patterns = {"dram"}, .shapes = {"8"}}), StartsWith("--shape"));
  EXPECT_THAT(refusal({.patterns = {"dram"}, .models = {"qwen3-8b"}}), StartsWith("--model"));
  EXPECT_THAT(refusal({.patterns = {"add"}, .steps = {{"8"}}}), StartsWith("--tokens"));
  EXPECT_THAT(refusal({.energy = true, .profile = true}), StartsWith("--energy"));
  EXPECT_THAT(planned({.patterns = {"dram", "add"}, .shapes = {"8"}}), Contains("fp16 8"));
}

TEST(Planning, SizesCeilingsForTheCard) {
  const auto ceilings = [](const char* pattern) {
    return params_of(plan_ceilings(make_plan({.patterns = {pattern}}).cases, 4'194'304));
  };
  EXPECT_THAT(ceilings("add"), IsSupersetOf({"mix=copy size_bytes=1048576", "fp32"}));
  EXPECT_THAT(ceilings("dram"), IsEmpty());
}

std::vector<int> chosen(const std::string& asked, bool all_busy = false) {
  const std::vector<Gpu> present{{{.index = 0, .uuid = "GPU-abcd01"}, true},
                                 {{.index = 1, .uuid = "GPU-abcd02"}, all_busy},
                                 {{.index = 2, .uuid = "GPU-1234ef"}, all_busy}};
  std::vector<int> indices;
  for (const Gpu& gpu : choose_gpus(present, asked)) indices.push_back(gpu.info.index);
  return indices;
}

TEST(DeviceChoice, IsTheFirstIdleGpuOrElseTheFirst) {
  EXPECT_THAT(chosen(""), ElementsAre(1));
  EXPECT_THAT(chosen("", true), ElementsAre(0));
}

TEST(DeviceChoice, TakesIndicesAndBeginningsOfUuids) {
  EXPECT_THAT(chosen("ALL"), ElementsAre(0, 1, 2));
  EXPECT_THAT(chosen("1234,cuda:0,GPU-ABCD02,2"), ElementsAre(2, 0, 1));
  EXPECT_THAT(error_from([] { chosen("3"); }), StartsWith("no GPU is '3'"));
  EXPECT_THAT(error_from([] { chosen("abcd"); }), StartsWith("several GPUs match"));
}

TEST(RunFolder, IsSplitForSeveralGpusAndKeepsItsLayout) {
  const TempDir dir;
  EXPECT_EQ(folder_of_gpu(dir.path(), 1, 1), dir.path());
  EXPECT_EQ(folder_of_gpu(dir.path(), 1, 2), dir.path() / "gpu1");
  const fs::path of_one = dir.write("gpu1/results.jsonl", "").parent_path();
  EXPECT_EQ(folder_of_gpu(dir.path(), 1, 1), dir.path() / "gpu1");
  EXPECT_FALSE(is_split_by_gpu(of_one));
  EXPECT_THAT(error_from([&] { folder_of_gpu(of_one, 0, 2); }), HasSubstr("a run on one GPU"));
}

TEST(FindingPython, TakesAProgramOrAnEnvironmentAndRefusesTheRest) {
  const TempDir dir;
  const auto program = [&](const std::string& name, const std::string& body) {
    fs::path path = dir.write(name, "#!/bin/sh\n" + body + "\n");
    fs::permissions(path, fs::perms::owner_all);
    return path;
  };
  const fs::path python = program("env/bin/python", "echo yes >&3");
  EXPECT_EQ(find_python(python), python);
  EXPECT_EQ(find_python(dir.path() / "env"), python);
  EXPECT_EQ(find_python(program("without_torch", "echo no >&3")), std::nullopt);
  EXPECT_THAT(error_from([&] { find_python(program("other", "")); }), HasSubstr("not a Python"));
  EXPECT_THAT(error_from([&] { find_python(dir.path()); }), StartsWith("--python: "));

  const auto newer = program("newer/bin/python", "echo newer >&3");
  const ScopedVariable none("WARPGAUGE_PYTHON", "");
  const ScopedVariable first("VIRTUAL_ENV", dir.path() / "newer");
  const ScopedVariable second("CONDA_PREFIX", dir.path() / "env");
  EXPECT_EQ(find_python("", false), newer);
  EXPECT_EQ(find_python("", true), python);
  EXPECT_EQ(find_python(newer, true), newer);
}

TEST(Protocol, CarriesARequestOnOneLine) {
  const Request request{"op/add",
                        {{"shape", Shape{2, 3}}, {"eps", 1e-6}, {"text", std::string("a\nb")}},
                        {"cuda", "torch"},
                        Settings(Timing::hot, {{"pdl", false}, {"seed", int64_t{-1}}}),
                        true};
  EXPECT_THAT(encode(request), Not(HasSubstr("\n")));
  const Request decoded = decode_request(encode(request));
  EXPECT_EQ(encode(decoded), encode(request));
  EXPECT_EQ(decoded.params, request.params);
  EXPECT_FALSE(decoded.settings.pdl);
}

TEST(Protocol, CarriesEveryReplyAndReadsNonsenseAsFailure) {
  for (const Reply& reply :
       std::vector<Reply>{Ready{.missing = {{"triton", "absent"}}}, Running{"cuda"},
                          Finished{{{.benchmark = "op/add", .impl = "cuda"}}},
                          Failed{ErrorKind::no_gpu, "a\nb"}}) {
    EXPECT_EQ(encode(decode_reply(encode(reply))), encode(reply));
  }
  for (const char* line :
       {"", "[]", "{", R"({"type":"running"})", R"({"type":"finished","rows":[1]})"})
    EXPECT_THAT(std::get<Failed>(decode_reply(line)).message, HasSubstr("damaged")) << line;
}

}  // namespace
}  // namespace warpgauge::testing
