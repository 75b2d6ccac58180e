// The windows, caps and scales that a GGUF file gives.

#include <bit>
#include <utility>

#include "models/gguf_builder.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Keys = std::map<std::string, std::string>;

std::string f32_value(float value) {
  return id(Id::f32) + little(std::bit_cast<uint32_t>(value), 4);
}

Model model_with(const std::string& architecture, Keys keys, int layers = 6) {
  GgufBuilder file = small_llama(layers);
  for (const auto& [key, value] : std::exchange(file.keys, {}))
    keys.emplace(key.substr(key.find('.') + 1), value);
  for (const auto& [key, value] : keys)
    file.keys[std::string(architecture).append(".").append(key)] = value;
  file.keys["general.architecture"] = text_value(architecture);
  return read_gguf(file);
}

AttentionKind kind(int64_t window, double softcap = 0, double scale = 0) {
  return {4, 2, 16, window, 0, softcap, scale};
}

const Keys::value_type kWindow{"attention.sliding_window", u32_value(32)};

TEST(GgufAttention, HasTheWindowInTheLayersOfItsArchitecture) {
  EXPECT_THAT(model_with("llama", {}).attention, ElementsAre(kind(0)));
  EXPECT_THAT(model_with("phi3", {kWindow}).attention, ElementsAre(kind(32)));
  EXPECT_THAT(model_with("gemma2", {kWindow, {"attn_logit_softcapping", f32_value(40)}}).attention,
              ElementsAre(kind(32, 40, 0.25), kind(0, 40, 0.25)));
  EXPECT_THAT(model_with("gemma3", {}).attention, ElementsAre(kind(0, 0, 0.25)));
  EXPECT_EQ(model_with("llama4", {}).attention.at(0).chunk, 8192);
}

TEST(GgufAttention, TakesAListOfTheLayersThatSlide) {
  const std::string list = array_of(Id::boolean, 2) + little(0, 1) + little(1, 1);
  const Keys keys{
      kWindow, {"attention.sliding_window_pattern", list}, {"attention.scale", f32_value(0.5)}};
  EXPECT_THAT(model_with("novel", keys, 2).attention,
              ElementsAre(kind(0, 0, 0.5), kind(32, 0, 0.5)));
}

TEST(GgufAttention, NamesWhatItCannotDescribe) {
  const Model unplaced = model_with("novel", {kWindow});
  EXPECT_THAT(unplaced.attention, IsEmpty());
  EXPECT_THAT(unplaced.other_attention, ElementsAre(HasSubstr("layers that the file does not")));
  EXPECT_THAT(model_with("novel", {{"attention.max_alibi_bias", f32_value(8)}}).other_attention,
              ElementsAre("ALiBi"));
  GgufBuilder file = small_llama(1);
  file.weight(0, "attn_sinks", {4});
  EXPECT_THAT(read_gguf(file).other_attention, ElementsAre("attention sinks"));
}

}  // namespace
}  // namespace warpgauge::testing
