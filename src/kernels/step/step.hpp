#pragma once

// One step of a decoder, from the embedding to the chosen token. Activations and caches are bf16.
//
//   x = embedding[token]
//   for each layer:
//     q, k, v = qkv norm(x) + bias;  q and k are normed by head and rotated;  k and v are cached
//     x += post_norm(o attention(q, cache))
//     x += post_norm(down (activation(gate norm(x)) up norm(x))), or the same with experts
//   logits = cap(head norm(x)), for the last token of each sequence;  token = argmax(logits)
//
// A norm multiplies by its weights as they are, so Gemma's 1 + w and its scale of the embedding
// belong to loading a checkpoint.

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/quant/formats.hpp"
#include "measure/spec/benchmark.hpp"
#include "models/model.hpp"

namespace warpgauge::step {

enum class Phase { decode, prefill };

/// Of the layers' matrices. The routers stay in bf16, and beside fp8 and w4a16 so does the head.
enum class Weights { bf16, fp8, w4a16, gguf };

struct Step {
  Phase phase = Phase::decode;
  int64_t batch = 1;
  /// Of each sequence after the step. A decode adds its last token, and a prefill all of them.
  int64_t length = 1;

  int64_t layers = 1;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t ffn = 0;  ///< With experts, of each.
  int64_t vocab = 0;
  int64_t experts = 0;  ///< 0 in a dense model.
  int64_t top_k = 0;
  bool renormalize = true;  ///< The chosen experts' softmax weights are made to sum to 1.

  bool has_bias = false;        ///< Of q, k and v.
  bool has_head_norms = false;  ///< Of q and k.
  bool has_post_norms = false;
  bool uses_gelu = false;  ///< In its tanh form, in place of SiLU.
  double eps = 1e-6;
  double scale = 1;
  double softcap = 0;
  double logit_cap = 0;

  int64_t window = 0;
  std::string local = "1";    ///< Repeated over the layers: '1' for one that has the window.
  int64_t rotary_tables = 1;  ///< With 2, the layers that have the window take the second.

  Weights weights = Weights::bf16;
  int64_t group = 128;  ///< Of w4a16, which is packed as AWQ's checkpoints are.
  std::vector<std::vector<quant::Format>> types;  ///< Of GGUF weights, by Matrix and layer.

  [[nodiscard]] int64_t rows() const { return phase == Phase::decode ? batch : batch * length; }
  [[nodiscard]] int64_t qkv_width() const { return (heads + 2 * kv_heads) * head_dim; }
  [[nodiscard]] int64_t norms_in_layer() const { return has_post_norms ? 4 : 2; }
  [[nodiscard]] bool is_local(int64_t layer) const {
    return local[layer % std::ssize(local)] == '1';
  }
  [[nodiscard]] int64_t window_of(int64_t layer) const { return is_local(layer) ? window : 0; }
  [[nodiscard]] int64_t table_of(int64_t layer) const {
    return is_local(layer) ? rotary_tables - 1 : 0;
  }

  /// The tokens that a sequence's cache has room for.
  [[nodiscard]] int64_t capacity() const {
    return phase == Phase::decode ? (length + 63) / 64 * 64 : length;
  }
};

/// The places of a call's inputs, or -1 for one that the step lacks. Each has its member's name.
/// The matrices come last, and tensors.hpp describes them.
struct Inputs {
  int tokens = -1;      ///< int64 [rows].
  int embedding = -1;   ///< [vocab, hidden].
  int norms = -1;       ///< [layers, norms_in_layer, hidden]: before attention, before the
                        ///< feed-forward network, and then those after each.
  int final_norm = -1;  ///< [hidden].
  int head_norms = -1;  ///< [layers, 2, head_dim]: of q, and of k.
  int bias = -1;        ///< [layers, qkv_width].
  /// fp32 [rotary_tables, length, head_dim]: the cosines, and then the sines. Element i of a head
  /// turns with element i + head_dim / 2.
  int rotary = -1;
  int k_cache = -1;  ///< Of a decode: [layers, batch, capacity, kv_heads, head_dim].
  int v_cache = -1;
  int router = -1;  ///< With experts: [layers, experts, hidden].
  int first_matrix = -1;
};

/// A call's outputs: token, logits, states, k_cache, v_cache and expert_ids.
enum : int {
  kToken,   ///< int64 [batch].
  kLogits,  ///< [batch, vocab].
  /// [2 layers + 1, rows, hidden]: x after the embedding and after each residual. A check starts
  /// each half of a layer from these, so that rounding does not build up.
  kStates,
  kKeyCache,  ///< Shaped as the input. A decode writes it in place, at position length - 1.
  kValueCache,
  kExpertIds,  ///< Only with experts: int32 [layers, rows, top_k].
};

Inputs inputs_of(const Step& step);

/// Where a matrix lies, in bf16 or in ggml's blocks.
struct StoredMatrix {
  int input = 0;
  int64_t offset_bytes = 0;
  int64_t rows = 0;
  int64_t width = 0;
  quant::Format format = quant::Format::f16;  ///< bf16 has the sizes of f16.

  [[nodiscard]] int64_t size_bytes() const { return rows * quant::bytes_of(format, width); }
};

/// The head's layer is 0. With experts, each has its own gate, up and down.
StoredMatrix stored_matrix(const Step& step, int64_t layer, Matrix matrix, int64_t expert = 0);

std::vector<Parameter> step_parameters();

/// Spells each parameter one way, and keeps only those that the case uses.
void resolve_step(Params& params);

/// From resolved parameters. Throws a usage error if they do not go together.
Step step_of(Phase phase, const Params& params);

/// The reverse. It is complete and resolved.
Params params_of(const Step& step);

/// One line of a step's table: a case of another benchmark.
struct Part {
  std::string label;  ///< "qkv".
  std::string benchmark;
  Params params;  ///< Complete and resolved.
  int64_t calls = 0;
};

/// Every kernel of the step, in the order of their first calls. It needs no GPU. Throws an
/// unsupported error that names a layer which has no kernel.
std::vector<Part> parts_of(const Step& step);

/// The parts' own kernels, one after another.
Kernel composed_kernel(const Step& step);

/// A dense model's decode in one kernel. Throws an unsupported error with the rule that it breaks.
Kernel fused_kernel(const Step& step);

}  // namespace warpgauge::step
