// The dimensions and types that a GGUF file's keys and tensors give.

#include "models/describe.hpp"
#include "models/gguf_builder.hpp"
#include "models/linears.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using enum Dim;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::StartsWith;
using Dims = std::map<Dim, int64_t>;

const Dims kSmallLlama{{hidden, 64},   {layers, 3},      {heads, 4}, {kv_heads, 2},
                       {head_dim, 16}, {rotary_dim, 16}, {ffn, 96},  {vocab, 100}};

GgufBuilder with_experts(int first_layer, uint64_t width) {
  GgufBuilder file = small_llama();
  file.keys["llama.expert_count"] = u32_value(8);
  file.keys["llama.expert_used_count"] = u32_value(2);
  for (int layer = first_layer; layer < 3; ++layer) {
    file.drop("blk." + std::to_string(layer) + ".ffn_");
    file.weight(layer, "ffn_down_exps", {width, 64, 8});
  }
  return file;
}

std::string error_needing(Model model, Dim dim) {
  model.name = "m";
  return error_from([&] { return model.need(dim); }, ErrorKind::unsupported);
}

std::vector<int64_t> rows_in(const Model& kind, Block block) {
  std::vector<int64_t> rows;
  for (const Linear& linear : linears_of(kind, block)) rows.push_back(linear.outputs.size);
  return rows;
}

TEST(GgufModel, AConsistentFileNeedsNoNote) {
  const Model model = read_gguf(small_llama());
  EXPECT_EQ(model.dims, kSmallLlama);
  EXPECT_THAT(model.notes, IsEmpty());
  EXPECT_EQ(model.matrix_types.size(), 8);
}

TEST(GgufModel, TensorsOutrankKeys) {
  for (const std::string key : {"embedding_length", "block_count", "attention.head_count_kv",
                                "attention.key_length", "feed_forward_length", "vocab_size"}) {
    GgufBuilder file = small_llama();
    file.keys["llama." + key] = u32_value(1);
    const Model model = read_gguf(file);
    EXPECT_EQ(model.dims, kSmallLlama) << key;
    EXPECT_THAT(model.notes, ElementsAre(HasSubstr("though llama." + key + " says 1")));
  }
  GgufBuilder file = small_llama();
  file.keys["llama.attention.key_length"] = u32_value(16);
  file.keys["llama.attention.head_count"] = u32_value(8);
  EXPECT_EQ(read_gguf(file).dims, kSmallLlama);
}

TEST(GgufModel, KvHeadsComeFromTheTensorsOrTheHeads) {
  GgufBuilder file = small_llama();
  file.keys.erase("llama.attention.head_count_kv");
  EXPECT_EQ(read_gguf(file).dims, kSmallLlama);
  file.tensors.clear();
  EXPECT_EQ(read_gguf(file).find(kv_heads), 4);
}

TEST(GgufModel, WhatIsNotGivenIsAbsentAndNamedByItsKey) {
  GgufBuilder file = small_llama();
  EXPECT_EQ(error_needing(read_gguf(file), experts), "m does not give the GGUF key expert_count");
  file.tensors.clear();
  EXPECT_THAT(read_gguf(file).matrix_types, IsEmpty());
  EXPECT_EQ(error_needing(read_gguf(file), vocab), "m does not give the GGUF key vocab_size");
  file.keys["tokenizer.ggml.tokens"] = array_of(Id::string, 2) + counted("a") + counted("b");
  EXPECT_EQ(read_gguf(file).find(vocab), 2);
}

TEST(GgufModel, AShapeThatVariesGivesTheMostCommonSizeAndNoType) {
  GgufBuilder file = small_llama();
  file.keys["llama.attention.head_count_kv"] = list_value({1, 2, 2});
  file.weight(0, "attn_k", {64, 16});
  file.weight(0, "attn_v", {64, 16});
  const Model model = read_gguf(file);
  EXPECT_EQ(model.dims, kSmallLlama);
  EXPECT_THAT(model.notes, ElementsAre(StartsWith("kv_heads varies by layer"),
                                       "no type for k, v: the shape varies by layer"));
  EXPECT_EQ(model.matrix_types.size(), 6);
}

TEST(GgufModel, AnUnknownTypeIsNamedByItsId) {
  GgufBuilder file = small_llama();
  file.weight(1, "attn_q", {64, 64}, 57);
  EXPECT_THAT(read_gguf(file).matrix_types.at(Matrix::q), ElementsAre("f16", "type_57", "f16"));
}

TEST(GgufModel, OneLayerMayFuseWhatOthersDoNot) {
  GgufBuilder file = small_llama();
  file.drop("blk.1.attn_");
  file.weight(1, "attn_qkv", {64, 128}, kQ8);
  file.weight(1, "attn_output", {64, 64});
  EXPECT_THAT(read_gguf(file).matrix_types.at(Matrix::v), ElementsAre("f16", "q8_0", "f16"));
}

TEST(GgufModel, AnUngatedLayerHasNoGate) {
  GgufBuilder file = small_llama();
  file.drop("ffn_gate");
  const Model model = read_gguf(file);
  EXPECT_THAT(model.notes, ElementsAre("no type for gate: the file has no such tensor"));
  EXPECT_THAT(model.matrix_types, Contains(Key(Matrix::up)));
}

TEST(GgufModel, LinearAttentionLayersAndGatedQueriesDoNotMislead) {
  GgufBuilder file = small_llama();
  for (const int layer : {0, 1}) {
    file.drop("blk." + std::to_string(layer) + ".attn_");
    file.weight(layer, "attn_qkv", {64, 512});
    file.weight(layer, "ssm_out", {256, 64});
  }
  file.weight(2, "attn_q", {64, 128});
  const Model model = read_gguf(file);
  EXPECT_EQ(model.dims, kSmallLlama);
  EXPECT_THAT(model.notes, ElementsAre("no type for q, k, v, o: absent from 2 of 3 layers"));
}

TEST(GgufModel, LatentAttentionHasTheHeadsOfItsConfig) {
  GgufBuilder file = small_llama();
  file.drop("attn_k");
  file.keys["llama.attention.kv_lora_rank"] = u32_value(32);
  file.keys["llama.attention.head_count_kv"] = u32_value(1);
  file.keys["llama.attention.key_length"] = u32_value(48);
  file.keys["llama.attention.key_length_mla"] = u32_value(24);
  const Model model = read_gguf(file);
  EXPECT_EQ(model.find(head_dim), 24);
  EXPECT_EQ(model.find(kv_heads), 4);
  EXPECT_THAT(model.notes, Contains(HasSubstr("o: the shape, 64 x 64, does not follow")));
}

TEST(GgufModel, TheTensorsSayWhichMatricesALayerHas) {
  GgufBuilder file = small_llama();
  file.drop("ffn_gate");
  file.drop("blk.2.attn_v");
  file.weight(0, "attn_q", {64, 128});
  const std::vector<Model> kinds = read_gguf(file).by_kind();
  ASSERT_EQ(kinds.size(), 3);
  EXPECT_THAT(rows_in(kinds[0], Block::attention), ElementsAre(128, 32, 32, 64));
  EXPECT_THAT(rows_in(kinds[1], Block::attention), ElementsAre(64, 32, 32, 64));
  EXPECT_THAT(rows_in(kinds[2], Block::attention), ElementsAre(64, 32, 64));
  EXPECT_THAT(rows_in(kinds[0], Block::dense), ElementsAre(96, 64));
}

TEST(GgufModel, OtherTensorsAreLeftUnreadByName) {
  GgufBuilder file = small_llama(1);
  file.tensors["blk.weight"] = record({64, 64}, kF16);
  EXPECT_THAT(read_gguf(file).unread, IsEmpty());
  file.weight(0, "ffn_up_shexp", {64, 96});
  file.weight(0, "attn_v", {64, 48});
  const Model model = read_gguf(file);
  EXPECT_THAT(model.unread, ElementsAre(StartsWith("attention whose tensors"), "ffn_up_shexp"));
  EXPECT_THAT(rows_in(model, Block::attention), IsEmpty());
}

TEST(GgufModel, ExpertsOfTheOnlyWidthLeaveNoFfn) {
  const Model model = read_gguf(with_experts(0, 96));
  EXPECT_EQ(model.find(experts), 8);
  EXPECT_EQ(model.find(experts_per_token), 2);
  EXPECT_EQ(model.find(expert_ffn), 96);
  EXPECT_EQ(error_needing(model, ffn),
            "m does not give the GGUF key feed_forward_length for a dense layer");
  EXPECT_THAT(model.notes, Contains("no type for gate, up: the file has no such tensor"));
}

TEST(GgufModel, WhereNoLayerIsDenseTheTypesAreThoseOfTheExperts) {
  GgufBuilder file = with_experts(0, 32);
  for (const int layer : {0, 1}) {
    file.weight(layer, "ffn_gate_exps", {64, 32, 8}, layer == 1 ? kQ8 : kF16);
    file.weight(layer, "ffn_up_exps", {64, 32, 8});
  }
  file.weight(2, "ffn_gate_up_exps", {64, 64, 8}, kQ8);
  file.weight(0, "ffn_down_exps", {32, 64, 8}, kQ8);
  const Model model = read_gguf(file);
  EXPECT_THAT(model.matrix_types.at(Matrix::gate), ElementsAre("f16", "q8_0", "q8_0"));
  EXPECT_THAT(model.matrix_types.at(Matrix::up), ElementsAre("f16", "f16", "q8_0"));
  EXPECT_THAT(model.matrix_types.at(Matrix::down), ElementsAre("q8_0", "f16", "f16"));
  file.weight(1, "ffn_up_exps", {64, 32, 4});
  EXPECT_THAT(read_gguf(file).notes, Contains("no type for up: the shape varies by layer"));
}

TEST(GgufModel, ExpertsMayFollowDenseLayers) {
  const Model model = read_gguf(with_experts(1, 32));
  EXPECT_EQ(model.find(ffn), 96);
  EXPECT_EQ(model.find(expert_ffn), 32);
  EXPECT_THAT(model.notes, ElementsAre("ffn is for the dense layers, 1 of 3",
                                       "no type for gate, up, down: absent from 2 of 3 layers"));
  EXPECT_THAT(read_gguf(with_experts(0, 32)).notes, Contains(HasSubstr("declared but unused")));
}

TEST(GgufModel, LayersThatOnlyDraftTokensAreNotCounted) {
  GgufBuilder file = small_llama(4);
  file.weight(3, "nextn.eh_proj", {128, 64});
  const Model model = read_gguf(file);
  EXPECT_EQ(model.dims, kSmallLlama);
  EXPECT_EQ(model.matrix_types.at(Matrix::q).size(), 3);
}

TEST(GgufModel, RotaryDimIsTheHeadUnlessTheFamilyHasNone) {
  GgufBuilder file = small_llama();
  file.keys.erase("llama.rope.dimension_count");
  EXPECT_EQ(read_gguf(file).dims, kSmallLlama);
  file.keys = {{"general.architecture", text_value("gpt2")},
               {"gpt2.attention.head_count", u32_value(4)}};
  EXPECT_EQ(read_gguf(file).find(head_dim), 16);
  EXPECT_EQ(read_gguf(file).find(rotary_dim), std::nullopt);
}

TEST(GgufModel, WhatIsNotALanguageModelIsRefused) {
  GgufBuilder file;
  const auto error = [&] { return error_from([&] { read_gguf(file); }); };
  EXPECT_THAT(error(), HasSubstr("general.architecture"));
  file.keys["general.architecture"] = text_value("clip");
  EXPECT_THAT(error(),
              StartsWith("this is not a language model: it has no 'clip.embedding_length'"));
  file.keys["general.type"] = text_value("adapter");
  EXPECT_THAT(error(), HasSubstr("LoRA"));
  file = with_experts(0, 96);
  file.keys["llama.expert_used_count"] = u32_value(9);
  EXPECT_THAT(error(), StartsWith("experts_per_token is 9 (llama.expert_used_count), but experts"));
}

TEST(GgufModel, IsShownWithItsTypes) {
  const Model model = load_model(fixture("mixed-header.gguf").string());
  EXPECT_EQ(describe_model(model), R"(mixed-header
  hidden                    256
  layers                      2
  heads                       4
  kv_heads                    2
  head_dim                  128
  rotary_dim                128
  ffn                       768
  vocab                      10
  type of q: q4_k
  type of k: q1_0
  type of v, down: q4_k in 1 layer, q6_k in 1
  type of o: q5_k
  type of gate: tq2_0
  type of up: iq4_xs
  type of head: q6_k
  note: rotary_dim is head_dim, since the file gives no smaller part
  note: the head is tied to token_embd.weight, since there is no output.weight
  note: the data is cut off, 1.02 MB short; only the header is needed
)");
  EXPECT_EQ(dump_json(to_json(model).at("matrix_types")),
            R"({"q":["q4_k","q4_k"],"k":["q1_0","q1_0"],"v":["q6_k","q4_k"],"o":["q5_k","q5_k"],)"
            R"("gate":["tq2_0","tq2_0"],"up":["iq4_xs","iq4_xs"],"down":["q6_k","q4_k"],)"
            R"("head":["q6_k"]})");
}

}  // namespace
}  // namespace warpgauge::testing
