// What lies between a GGUF file's matrices. Its keys are restated as a config's, and its tensors
// must bear the architecture out.

#include <cmath>
#include <map>

#include "core/format.hpp"
#include "core/json.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "models/decoder_rules.hpp"
#include "models/gguf/rules.hpp"

namespace warpgauge::gguf {
namespace {

Json config_of(const Layout& layout) {
  // llama.cpp always renormalises the experts of these architectures.
  Json config{{"tie_word_embeddings", layout.weight("output") == nullptr},
              {"norm_topk_prob", true}};
  for (const auto& [key, name] : {std::pair{"rms_norm_eps", "attention.layer_norm_rms_epsilon"},
                                  {"final_logit_softcapping", "final_logit_softcapping"}}) {
    const auto found = layout.header().keys.find(layout.key(name));
    if (found == layout.header().keys.end()) continue;
    // The shortest digits of the f32 are those that the config had.
    if (const std::optional<double>& value = found->second.real; value && std::isfinite(*value))
      config[key] = parse_real(fmt::format("{:.6g}", *value));
  }
  return config;
}

/// Matrices are left to check_against_tensors.
void check_vectors(const Layout& layout, Decoder& decoder) {
  constexpr size_t kMostNames = 8;
  const std::map<std::string, bool> expected{{"attn_q.bias", decoder.has_bias},
                                             {"attn_k.bias", decoder.has_bias},
                                             {"attn_v.bias", decoder.has_bias},
                                             {"attn_qkv.bias", decoder.has_bias},
                                             {"attn_norm.weight", true},
                                             {"ffn_norm.weight", true},
                                             {"attn_q_norm.weight", decoder.has_head_norms},
                                             {"attn_k_norm.weight", decoder.has_head_norms},
                                             {"post_attention_norm.weight", decoder.has_post_norms},
                                             {"post_ffw_norm.weight", decoder.has_post_norms}};
  for (const auto& [name, tensor] : layout.header().tensors) {
    const std::vector<std::string> words = split(name, ".");  // blk.LAYER.PART.KIND
    if (words.size() != 4 || words.front() != "blk" || tensor.rows() > 1) continue;
    const std::string part = words[2] + "." + words[3];
    const auto known = expected.find(part);
    if ((known == expected.end() || !known->second) && decoder.other.size() < kMostNames)
      decoder.other.insert("the tensor " + quote(part));
  }
}

}  // namespace

void read_decoder(const Layout& layout, Decoder& decoder) {
  const std::string& name = layout.architecture();
  warpgauge::read_decoder(Config::parse(dump_json(config_of(layout))),
                          name == "qwen3moe" ? "qwen3_moe" : name, decoder);
  if (decoder.other.empty()) check_vectors(layout, decoder);
}

}  // namespace warpgauge::gguf
