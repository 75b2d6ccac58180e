#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace warpgauge {

/// How a checkpoint stores its layers' matrices, by its quantization_config.
struct Quantization {
  enum class Kind { none, fp8_blocks, int4_groups, other };

  Kind kind = Kind::none;
  int64_t group = 0;   ///< Of int4_groups.
  std::string method;  ///< As the file names it: "awq".
};

/// What a decoder of the Llama, Qwen, Mistral or Gemma kind does between its matrices.
struct Decoder {
  /// What it has that such a decoder does not: "LayerNorm". With any, the flags are not read.
  std::set<std::string> other;
  bool has_bias = false;          ///< Of q, k and v.
  bool has_head_norms = false;    ///< Of q and k.
  bool has_post_norms = false;    ///< After attention, and after the feed-forward network.
  bool uses_gelu = false;         ///< In its tanh form, in place of SiLU.
  bool renormalizes = false;      ///< The chosen experts' weights are made to sum to 1.
  bool has_local_rotary = false;  ///< The local layers have a rotary table of their own.
  bool is_tied = false;           ///< The head is the table of embeddings.
  double eps = 0;
  double logit_cap = 0;
  std::string local;  ///< Repeated over the layers: '1' for one that has the sliding window.
  Quantization quantization;
};

}  // namespace warpgauge
