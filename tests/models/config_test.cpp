// What the text of a config.json gives. The fixtures are small models with the keys of real ones.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/data_files.hpp"
#include "core/json.hpp"
#include "models/config_reader.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

using enum Dim;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Dims = std::map<Dim, int64_t>;

/// A model 512 wide with 8 heads, and `keys` besides.
Model with(const std::string& keys) {
  return read_config(R"({"hidden_size": 512, "num_attention_heads": 8, )" + keys + "}");
}

std::string error_with(const std::string& keys) {
  return testing::error_from([&] { with(keys); });
}

std::string error_in(const std::string& text) {
  return testing::error_from([&] { read_config(text); });
}

TEST(Config, StatedDimensionsNeedNoNote) {
  const Model model = with(R"("num_hidden_layers": 4, "num_key_value_heads": 2, "head_dim": 96,
      "rotary_dim": 32, "intermediate_size": 1408, "vocab_size": 1000, "model_type": "llama")");
  EXPECT_EQ(model.dims, (Dims{{hidden, 512},
                              {layers, 4},
                              {heads, 8},
                              {kv_heads, 2},
                              {head_dim, 96},
                              {rotary_dim, 32},
                              {ffn, 1408},
                              {vocab, 1000}}));
  EXPECT_THAT(model.notes, IsEmpty());
}

TEST(Config, EachDerivedDimensionHasANote) {
  const Model model = with(R"("model_type": "olmo", "head_dim": null)");
  EXPECT_EQ(model.dims,
            (Dims{{hidden, 512}, {heads, 8}, {kv_heads, 8}, {head_dim, 64}, {rotary_dim, 64}}));
  EXPECT_THAT(model.notes,
              ElementsAre("kv_heads is heads, since the file gives no num_key_value_heads",
                          "head_dim is hidden / heads, since the file gives none",
                          "rotary_dim is head_dim, since the file gives no smaller part"));
}

TEST(Config, HeadDimIsNotRounded) {
  const Model model = read_config(R"({"hidden_size": 100, "num_attention_heads": 8})");
  EXPECT_EQ(model.find(head_dim), std::nullopt);
  EXPECT_EQ(model.find(rotary_dim), std::nullopt);
  EXPECT_THAT(model.notes, Contains(HasSubstr("heads does not divide hidden")));
}

TEST(Config, AModelMayHaveNoAttention) {
  EXPECT_EQ(read_config(R"({"d_model": 768, "n_layer": 24, "n_head": 0})").dims,
            (Dims{{hidden, 768}, {layers, 24}}));
}

TEST(Config, AKeyThatDisagreesIsNoted) {
  const Model model = with(R"("d_model": 256, "n_embd": 512)");
  EXPECT_EQ(model.find(hidden), 512);
  EXPECT_THAT(model.notes, Contains("hidden is hidden_size, though d_model says 256"));
}

TEST(Families, Gpt2) {
  const Model model = read_config(R"({"model_type": "gpt2", "n_embd": 96, "n_layer": 3,
      "n_head": 6, "n_inner": null, "vocab_size": 257})");
  EXPECT_EQ(model.dims, (Dims{{hidden, 96},
                              {layers, 3},
                              {heads, 6},
                              {kv_heads, 6},
                              {head_dim, 16},
                              {ffn, 384},
                              {vocab, 257}}));
  EXPECT_THAT(model.notes, Contains("ffn is 4 x hidden, as in gpt2"));
  EXPECT_EQ(with(R"("model_type": "gpt2", "n_inner": 700)").find(ffn), 700);
  EXPECT_EQ(with(R"("model_type": "olmo")").find(ffn), std::nullopt);
}

TEST(Families, ChatGlm) {
  const std::string keys = R"("model_type": "chatglm", "num_layers": 5, "kv_channels": 32,
      "multi_query_group_num": 2, "ffn_hidden_size": 1712, "padded_vocab_size": 1024,
      "vocab_size": 1001, "multi_query_attention": )";
  EXPECT_EQ(with(keys + "true").dims, (Dims{{hidden, 512},
                                            {layers, 5},
                                            {heads, 8},
                                            {kv_heads, 2},
                                            {head_dim, 32},
                                            {rotary_dim, 16},
                                            {ffn, 1712},
                                            {vocab, 1024}}));
  EXPECT_EQ(with(keys + "false").find(kv_heads), 8);
}

TEST(Families, Falcon) {
  const std::string keys = R"("model_type": "falcon", "multi_query": true, "num_kv_heads": 4)";
  EXPECT_EQ(with(keys).find(kv_heads), 1);
  EXPECT_EQ(with(keys).find(ffn), 2048);
  EXPECT_EQ(with(keys + R"(, "new_decoder_architecture": true)").find(kv_heads), 4);
  EXPECT_EQ(with(keys + R"(, "alibi": false)").find(rotary_dim), 64);
  EXPECT_EQ(with(keys + R"(, "alibi": true)").find(rotary_dim), std::nullopt);
}

TEST(Families, Mpt) {
  const Model model = read_config(R"({"model_type": "mpt", "d_model": 256, "n_heads": 4,
      "n_layers": 2, "expansion_ratio": 2.5,
      "attn_config": {"alibi": true, "attn_type": "multiquery_attention"}})");
  EXPECT_EQ(
      model.dims,
      (Dims{{hidden, 256}, {layers, 2}, {heads, 4}, {kv_heads, 1}, {head_dim, 64}, {ffn, 640}}));
  EXPECT_EQ(with(R"("model_type": "mpt", "attn_config": {"rope": true})").find(rotary_dim), 64);
}

TEST(Families, Dbrx) {
  const Model model =
      read_config(R"({"d_model": 384, "n_heads": 6, "attn_config": {"kv_n_heads": 2},
      "ffn_config": {"ffn_hidden_size": 672, "moe_num_experts": 16, "moe_top_k": 4}})");
  EXPECT_EQ(model.dims, (Dims{{hidden, 384},
                              {heads, 6},
                              {kv_heads, 2},
                              {head_dim, 64},
                              {rotary_dim, 64},
                              {experts, 16},
                              {experts_per_token, 4},
                              {expert_ffn, 672}}));
}

TEST(Families, TheFirstQwenCountsBothHalvesOfTheGate) {
  const std::string keys = R"("num_key_value_heads": 8, "intermediate_size": 2752, )";
  EXPECT_EQ(with(keys + R"("model_type": "qwen")").find(ffn), 1376);
  EXPECT_EQ(with(keys + R"("model_type": "qwen2")").find(ffn), 2752);
}

TEST(Families, GemmaHasItsOwnDefaultHead) {
  EXPECT_EQ(with(R"("model_type": "gemma3_text")").find(head_dim), 256);
  EXPECT_EQ(with(R"("model_type": "gemma3_text", "head_dim": 128)").find(head_dim), 128);
}

TEST(Families, Hybrids) {
  const Model model = with(R"("model_type": "nemotron_h", "attention_head_dim": 48, "n_groups": 8,
      "mamba_head_dim": 16, "hybrid_override_pattern": "M-M*-M*-")");
  EXPECT_EQ(model.dims,
            (Dims{{hidden, 512}, {layers, 8}, {heads, 8}, {kv_heads, 8}, {head_dim, 48}}));
  EXPECT_THAT(model.notes, Contains(HasSubstr("2 of 8 layers have attention")));
  EXPECT_THAT(model.notes, Not(Contains(HasSubstr("experts"))));
  EXPECT_THAT(model.unread, ElementsAre("mamba layers"));
  EXPECT_THAT(with(R"("num_hidden_layers": 12, "full_attention_interval": 4)").notes,
              Contains("3 of 12 layers have attention (full_attention_interval)"));
}

TEST(Families, EveryRowOfTheTableIsRead) {
  const Json table = parse_json(data_file("architectures.json"));
  for (const auto& [name, row] : table.at("architectures").items()) {
    const Model model = read_config(
        dump_json({{"model_type", name}, {"hidden_size", 4096}, {"num_attention_heads", 64}}));
    EXPECT_THAT(model.notes, Not(Contains(HasSubstr("assumed")))) << name;
    for (const std::string field : {"dims", "sliding_dims", "full_dims"}) {
      const Json formulas = row.value(field, Json::object());
      for (const auto& entry : formulas.items()) EXPECT_TRUE(find_dim(entry.key())) << name;
    }
  }
}

TEST(Families, ADefaultThatIsUsedIsNoted) {
  const Model model = with(R"("model_type": "qwen3", "num_key_value_heads": 2)");
  EXPECT_EQ(model.find(head_dim), 128);
  EXPECT_THAT(model.notes,
              Contains("the file leaves these to the defaults of qwen3: head_dim = 128"));
}

TEST(Families, AnUnknownOneHasAGateUnlessItsActivationSuggestsNone) {
  const std::string keys = R"("model_type": "novel", "intermediate_size": 64, "hidden_act": )";
  EXPECT_FALSE(with(keys + R"("silu")").has(Trait::ungated));
  const Model plain = with(keys + R"("relu2")");
  EXPECT_TRUE(plain.has(Trait::ungated));
  EXPECT_THAT(plain.notes, Contains(HasSubstr("no gate, as its activation suggests")));
}

TEST(Rotary, PartOfAHead) {
  EXPECT_EQ(with(R"("partial_rotary_factor": 0.4)").find(rotary_dim), 26);  // Whole pairs.
  EXPECT_EQ(with(R"("rope_parameters": {"partial_rotary_factor": 0.5})").find(rotary_dim), 32);
  EXPECT_EQ(with(R"("rotary_pct": 0.25)").find(rotary_dim), 16);
  EXPECT_EQ(with(R"("position_embedding_type": "rotary")").find(rotary_dim), 64);
  EXPECT_EQ(with(R"("position_embedding_type": "absolute")").find(rotary_dim), std::nullopt);
}

TEST(LatentAttention, OutranksHeadDim) {
  const Model model = with(R"("qk_nope_head_dim": 48, "qk_rope_head_dim": 16, "head_dim": 16)");
  EXPECT_EQ(model.find(head_dim), 64);
  EXPECT_EQ(model.find(rotary_dim), 16);
  EXPECT_THAT(model.notes, Contains(HasSubstr("qk_nope_head_dim + qk_rope_head_dim")));
}

TEST(LatentAttention, IsOffWhereItsKeysAreNullOrZero) {
  for (const char* keys : {R"("qk_nope_head_dim": 0, "qk_rope_head_dim": 0, "kv_lora_rank": null)",
                           R"("qk_nope_head_dim": null, "qk_rope_head_dim": null)",
                           R"("qk_nope_head_dim": 128, "qk_rope_head_dim": 8, "use_mla": false)"}) {
    EXPECT_EQ(with(keys).find(head_dim), 64) << keys;
    EXPECT_EQ(with(keys).find(rotary_dim), 64) << keys;
  }
}

TEST(Experts, ALoneWidthIsTheirs) {
  const Model model =
      with(R"("num_local_experts": 8, "num_experts_per_tok": 2, "intermediate_size": 1792)");
  EXPECT_EQ(model.find(expert_ffn), 1792);
  EXPECT_EQ(model.find(ffn), std::nullopt);
  EXPECT_THAT(model.notes,
              Contains("expert_ffn is intermediate_size, since the model has experts"));
}

TEST(Experts, BesideDenseLayers) {
  const Model model = with(R"("n_routed_experts": 32, "num_experts_per_tok": 6, "n_group": 4,
      "topk_group": 3, "intermediate_size": 1152, "moe_intermediate_size": 128,
      "first_k_dense_replace": 2, "num_hidden_layers": 5)");
  EXPECT_EQ(model.dims, (Dims{{hidden, 512},
                              {layers, 5},
                              {heads, 8},
                              {kv_heads, 8},
                              {head_dim, 64},
                              {rotary_dim, 64},
                              {ffn, 1152},
                              {experts, 32},
                              {experts_per_token, 6},
                              {expert_ffn, 128},
                              {expert_groups, 4},
                              {expert_groups_kept, 3}}));
  EXPECT_THAT(model.notes, Contains("ffn is for the dense layers, 2 of 5"));
}

TEST(Experts, AnUnusedDenseWidthIsNoted) {
  const std::string keys = R"("num_experts": 16, "intermediate_size": 1536,
      "moe_intermediate_size": 192, "decoder_sparse_step": 1, "mlp_only_layers": )";
  EXPECT_EQ(with(keys + "[]").find(ffn), 1536);
  EXPECT_THAT(with(keys + "[]").notes, Contains(HasSubstr("unused")));
  EXPECT_THAT(with(keys + "[0]").notes, Not(Contains(HasSubstr("unused"))));
}

TEST(Experts, Llama4AndJambaHaveDenseLayersToo) {
  const std::string keys = R"("num_local_experts": 4, "intermediate_size": 300, )";
  const Model llama = with(keys + R"("intermediate_size_mlp": 600)");
  EXPECT_EQ(llama.find(ffn), 600);
  EXPECT_EQ(llama.find(expert_ffn), 300);
  const Model jamba = with(keys + R"("expert_layer_period": 2)");
  EXPECT_EQ(jamba.find(ffn), 300);
  EXPECT_EQ(jamba.find(expert_ffn), 300);
}

TEST(Experts, FewerThanTwoMakeADenseModel) {
  for (const std::string count : {"null", "false", "0", "1"}) {
    const Model model = with(R"("intermediate_size": 300, "num_experts": )" + count);
    EXPECT_EQ(model.find(ffn), 300) << count;
    EXPECT_EQ(model.find(experts), std::nullopt) << count;
    EXPECT_EQ(model.find(expert_ffn), std::nullopt) << count;
  }
}

TEST(Nesting, TheTextModelOutranksWhatIsBesideIt) {
  for (const std::string key : {"text_config", "language_config", "llm_config"}) {
    const Model model = read_config(R"({"hidden_size": 64, "vision_config": {"hidden_size": 32,
        "intermediate_size": 128}, ")" +
                                    key + R"(": {"hidden_size": 512}})");
    EXPECT_EQ(model.dims, (Dims{{hidden, 512}}));
    EXPECT_THAT(model.notes, Contains("the text model is read from " + key));
  }
  EXPECT_EQ(read_config(R"({"thinker_config": {"text_config": {"hidden_size": 7}}})").find(hidden),
            7);
}

TEST(Nesting, OnlyTheVocabularyComesFromTheTop) {
  const Model model = read_config(
      R"({"vocab_size": 99, "intermediate_size": 5, "text_config": {"hidden_size": 8}})");
  EXPECT_EQ(model.dims, (Dims{{hidden, 8}, {vocab, 99}}));
}

TEST(Nesting, AnEmptyTextModelIsPassedOver) {
  EXPECT_EQ(with(R"("text_config": null)").find(hidden), 512);
  EXPECT_EQ(with(R"("text_config": {"model_type": "llama"})").find(hidden), 512);
}

TEST(PerLayer, TheMostCommonValueStands) {
  const Model model = with(R"("intermediate_size": [900, 0, 0, 0, null, 700, 700])");
  EXPECT_EQ(model.find(ffn), 700);
  EXPECT_THAT(
      model.notes,
      Contains("ffn varies by layer (intermediate_size); 700 is the most common, in 2 of 7"));
  EXPECT_EQ(with(R"("intermediate_size": [700, 900])").find(ffn), 900);
  EXPECT_EQ(with(R"("intermediate_size": [])").find(ffn), std::nullopt);
  EXPECT_EQ(with(R"("num_key_value_heads_per_layer": [4, 2, 2])").find(kv_heads), 2);
  EXPECT_THAT(with(R"("moe_topk": [3, 3])").notes, Not(Contains(HasSubstr("varies"))));
}

TEST(PerLayer, DeciLmBlocks) {
  const Model model = with(R"("intermediate_size": null, "num_key_value_heads": null,
      "block_configs": [
        {"attention": {"n_heads_in_group": 4, "no_op": false}, "ffn": {"ffn_mult": 2.625}},
        {"attention": {"n_heads_in_group": null, "no_op": true}, "ffn": {"ffn_mult": 2.625}},
        {"attention": {"n_heads_in_group": 1, "no_op": true}, "ffn": {"ffn_mult": 5.25}},
        {"attention": {"n_heads_in_group": 1, "replace_with_linear": true},
         "ffn": {"ffn_mult": 5.25, "no_op": true}}])");
  EXPECT_EQ(model.find(kv_heads), 2);
  EXPECT_EQ(model.find(ffn), 1024);  // 2/3 x 2.625 x 512 is 896.
  EXPECT_THAT(model.notes, Contains(HasSubstr("2 is the most common, in 1 of 4")));
  EXPECT_THAT(model.notes, Contains(HasSubstr("1024 is the most common, in 2 of 4")));
}

TEST(Syntax, PythonsInfinityAndNanAreTaken) {
  EXPECT_EQ(with(R"("limit": [0.0, Infinity, -Infinity, NaN], "vocab_size": 5)").find(vocab), 5);
  EXPECT_EQ(with(R"("a": "NaN \" Infinity \\", "b": NaN, "vocab_size": 5)").find(vocab), 5);
}

TEST(Syntax, AWholeNumberMayBeWrittenAsAReal) {
  EXPECT_EQ(with(R"("vocab_size": 32000.0)").find(vocab), 32000);
  EXPECT_EQ(with(R"("vocab_size": 3.2e4)").find(vocab), 32000);
  EXPECT_EQ(with(R"("vocab_size": 2147483647)").find(vocab), kMaxDim);
}

TEST(Mistakes, ABadSizeNamesItsKey) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"-1", "a positive whole number, not -1"},
      {"0", "a positive whole number, not 0"},
      {"10.5", "a positive whole number, not 10.5"},
      {"true", "a positive whole number, not true"},
      {"{}", "a positive whole number, not an object"},
      {R"("32000")", "a positive whole number, not the text '32000'"},
      {R"("\u001b[2J\n")", R"(a positive whole number, not the text '\x1b[2J\x0a')"},
      {"NaN", "a positive whole number, not the text 'NaN'"},
      {"2147483648", "at most 2147483647, not 2147483648"},
      {"18446744073709551615", "at most 2147483647, not 18446744073709551615"},
      {"1e300", "at most 2147483647, not 1e+300"},
  };
  for (const auto& [value, message] : cases) {
    EXPECT_EQ(error_with(R"("vocab_size": )" + value), "key 'vocab_size' must be " + message);
  }
}

TEST(Mistakes, ANestedKeyIsNamedInFull) {
  EXPECT_THAT(error_in(R"({"text_config": {"n_head": [2, -2]}})"),
              HasSubstr("'text_config.n_head[1]'"));
  EXPECT_EQ(error_with(R"("block_configs": [{}, {"ffn": {"ffn_mult": 1e30}}])"),
            "key 'block_configs[1].ffn.ffn_mult' must be a number from 0 to 1000, not 1e+30");
  EXPECT_EQ(
      error_with(R"("block_configs": [{"attention": {"n_heads_in_group": 3}}])"),
      "key 'block_configs[0].attention.n_heads_in_group' is 3, which does not divide the 8 heads");
  EXPECT_EQ(error_with(R"("block_configs": [4])"),
            "key 'block_configs[0]' must be an object, not 4");
  EXPECT_EQ(error_with(R"("multi_query": 2)"), "key 'multi_query' must be true or false, not 2");
}

TEST(Mistakes, APartCannotExceedItsWhole) {
  EXPECT_EQ(error_with(R"("num_key_value_heads": 16)"),
            "kv_heads is 16 (num_key_value_heads), but heads is only 8 (num_attention_heads)");
  EXPECT_THAT(error_with(R"("num_experts": 4, "moe_top_k": 5)"), HasSubstr("5 (moe_top_k)"));
  EXPECT_THAT(error_with(R"("model_type": "qwen2")"),
              HasSubstr("32 (the default num_key_value_heads)"));
  EXPECT_THAT(error_with(R"("num_experts": 4, "n_group": 2, "topk_group": 3)"),
              HasSubstr("3 (topk_group)"));
  EXPECT_THAT(error_with(R"("rotary_dim": 65)"), HasSubstr("head_dim is only 64"));
  EXPECT_THAT(error_with(R"("partial_rotary_factor": 1.5)"), HasSubstr("from 0 to 1, not 1.5"));
}

TEST(Mistakes, ADerivedSizeIsLimitedToo) {
  EXPECT_THAT(error_in(R"({"model_type": "gpt2", "n_embd": 2000000000})"),
              HasSubstr("comes to 8000000000, over the limit of 2147483647"));
}

TEST(Mistakes, OtherFiles) {
  EXPECT_EQ(error_in(" \n"), "the file is empty");
  EXPECT_EQ(error_in("[1, 2]"), "a model's config must be a JSON object");
  EXPECT_THAT(error_in(R"({"vision_config": {"hidden_size": 4}})"), HasSubstr("no hidden_size"));
  EXPECT_THAT(error_in("{\n\"hidden_size\": 4,\n}"), HasSubstr("line 3"));
  EXPECT_THAT(error_in("{\"a\": \"\\"), HasSubstr("not valid JSON"));
}

TEST(Mistakes, Limits) {
  EXPECT_THAT(error_with("\"a\": " + std::string(64, '[') + std::string(64, ']')),
              HasSubstr("limit of 64"));
  std::string list = "1";
  for (int i = 0; i < 10'000; ++i) list += ",1";
  EXPECT_EQ(error_with("\"n_inner\": [" + list + "]"),
            "key 'n_inner' lists more layers than the limit of 10000");
  EXPECT_EQ(error_with(R"("hybrid_override_pattern": "abcdefghijklmnopq")"),
            "key 'hybrid_override_pattern' has more types of layers than the limit of 16");
  list = "1";
  for (int width = 2; width <= 257; ++width) list += "," + std::to_string(width);
  EXPECT_EQ(error_with("\"n_inner\": [" + list + "]"),
            "it has more kinds of layers than the limit of 256");
}

}  // namespace
}  // namespace warpgauge
