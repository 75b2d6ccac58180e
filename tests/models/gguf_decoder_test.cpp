#include <gmock/gmock.h>

#include <bit>
#include <utility>

#include "models/decoder_rules.hpp"
#include "models/gguf_builder.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string f32_value(float value) {
  return id(Id::f32) + little(std::bit_cast<uint32_t>(value), 4);
}

GgufBuilder small_model(const std::string& architecture, int layers = 3) {
  GgufBuilder file = small_llama(layers);
  for (const auto& [key, value] : std::exchange(file.keys, {}))
    file.keys[key.starts_with("llama.") ? architecture + key.substr(5) : key] = value;
  file.keys["general.architecture"] = text_value(architecture);
  return file;
}

TEST(GgufDecoder, TakesItsFeaturesFromTheArchitectureAndItsFiguresFromTheKeys) {
  GgufBuilder file = small_model("gemma3", 7);
  file.keys["gemma3.attention.sliding_window"] = u32_value(32);
  file.keys["gemma3.attention.layer_norm_rms_epsilon"] = f32_value(1e-5F);
  file.keys["gemma3.final_logit_softcapping"] = f32_value(20);
  file.tensors.erase("output.weight");
  for (const char* norm : {"attn_norm", "attn_q_norm", "post_ffw_norm"})
    file.weight(0, norm, {16}, kF32);
  const Model model = read_gguf(file);
  const Decoder& decoder = model.decoder;
  EXPECT_THAT(unlike_a_decoder(model), IsEmpty());
  EXPECT_TRUE(decoder.has_head_norms && decoder.has_post_norms && decoder.uses_gelu);
  EXPECT_TRUE(decoder.is_tied && decoder.has_local_rotary);
  EXPECT_EQ(decoder.eps, 1e-5);
  EXPECT_EQ(decoder.logit_cap, 20);
  EXPECT_EQ(decoder.local, "1111101");
}

TEST(GgufDecoder, NamesATensorThatTheArchitectureLacks) {
  for (const std::string architecture : {"llama", "qwen2"}) {
    GgufBuilder file = small_model(architecture);
    file.tensors["blk.0.attn_q.bias"] = record({64}, kF32);
    const Model model = read_gguf(file);
    EXPECT_EQ(model.decoder.has_bias, architecture == "qwen2");
    if (model.decoder.has_bias) {
      EXPECT_THAT(unlike_a_decoder(model), IsEmpty());
    } else {
      EXPECT_THAT(unlike_a_decoder(model), ElementsAre("the tensor 'attn_q.bias'"));
    }
  }
}

TEST(GgufDecoder, NamesAnArchitectureThatIsNotKnown) {
  EXPECT_THAT(unlike_a_decoder(read_gguf(small_model("novel"))),
              ElementsAre("the architecture 'novel'"));
}

}  // namespace
}  // namespace warpgauge::testing
