#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "models/decoder.hpp"

namespace warpgauge {

enum class Dim {
  hidden,
  layers,
  heads,
  kv_heads,
  head_dim,
  rotary_dim,  ///< The part of a head that is rotated.
  ffn,         ///< The width of a dense layer.
  vocab,
  experts,
  experts_per_token,
  expert_ffn,
  expert_groups,
  expert_groups_kept,
  // A model has these only where they differ from usual_dim.
  value_dim,       ///< The width of a head of values.
  expert_hidden,   ///< The width of an expert's input and output.
  router_dim,      ///< The experts that a router scores, with any that have no weights.
  embedding_rows,  ///< Of the table of embeddings.
  embedding_dim,   ///< Its width.
  output_dim,      ///< The width of the head's input.
};

/// The dimensions that most models have, in the order in which they are shown.
inline constexpr std::array<Dim, 13> kDims{Dim::hidden,
                                           Dim::layers,
                                           Dim::heads,
                                           Dim::kv_heads,
                                           Dim::head_dim,
                                           Dim::rotary_dim,
                                           Dim::ffn,
                                           Dim::vocab,
                                           Dim::experts,
                                           Dim::experts_per_token,
                                           Dim::expert_ffn,
                                           Dim::expert_groups,
                                           Dim::expert_groups_kept};

inline constexpr std::array kRareDims{Dim::value_dim,      Dim::expert_hidden, Dim::router_dim,
                                      Dim::embedding_rows, Dim::embedding_dim, Dim::output_dim};

/// So that the product of any two dimensions fits in 64 bits.
constexpr int64_t kMaxDim = (int64_t{1} << 31) - 1;
constexpr int64_t kMaxLayers = 10'000;
constexpr size_t kMaxLayerKinds = 256;

/// As in `model --json`: "kv_heads".
std::string to_string(Dim dim);
std::optional<Dim> find_dim(std::string_view name);

/// What one of kRareDims equals in most models: head_dim for value_dim. Any other gives itself.
Dim usual_dim(Dim dim);

/// The matrices that a token passes through: seven in each layer, and then the head.
enum class Matrix { q, k, v, o, gate, up, down, head };

/// How a model, or one of its layers, differs from a Llama with the same dimensions.
enum class Trait {
  no_attention,
  unread_attention,  ///< It has heads, but they do not give its matrices.
  latent_attention,  ///< The same, and all its heads share one rotated key.
  gated_queries,     ///< q is twice as tall, and its other half gates the output.
  keys_as_values,    ///< There is no v.
  shared_kv,         ///< There is no k or v: an earlier layer's keys and values serve.
  no_rotary,
  ungated,  ///< The feed-forward network and the experts are up and down alone.
  no_dense,
  no_experts,
  dense_beside_experts,  ///< A layer that has experts has a dense network too.
  from_gguf,
};

/// The trait of that name in the files of data/.
Trait parse_trait(std::string_view name);

struct LayerKind {
  std::map<Dim, int64_t> dims;
  std::set<Trait> traits;

  bool operator==(const LayerKind&) const = default;
};

/// Softmax attention, as some layers have it.
struct AttentionKind {
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  int64_t window = 0;  ///< If not 0, the keys that a query sees, with its own.
  int64_t chunk = 0;   ///< If not 0, a query sees only the keys in its own chunk of this many.
  double softcap = 0;
  double scale = 0;  ///< 0 is 1 / sqrt(head_dim).
  bool is_causal = true;

  bool operator==(const AttentionKind&) const = default;
};

/// The dimensions of a transformer's text model, as far as its file gives them.
struct Model {
  std::string name;
  /// Each is from 1 to kMaxDim. One that varies by layer has its most common value.
  std::map<Dim, int64_t> dims;
  std::vector<std::string> notes;  ///< Everything that was derived, assumed, or varies by layer.
  std::set<Trait> traits;          ///< Those of every layer.
  std::vector<LayerKind> kinds;    ///< Empty if the layers are alike.
  /// The parts whose matrices the dimensions do not give: "shared experts".
  std::set<std::string> unread;
  std::vector<AttentionKind> attention;
  /// What the other layers' attention has, which no AttentionKind describes: "attention sinks".
  std::set<std::string> other_attention;
  /// From a GGUF file: ggml's name for the type of a matrix ("q4_k", "f16"), in each layer in
  /// order. The head has one. A matrix that some layer lacks is absent. With
  /// Trait::no_dense, gate, up and down are the experts'.
  std::map<Matrix, std::vector<std::string>> matrix_types;
  Decoder decoder;

  [[nodiscard]] std::optional<int64_t> find(Dim dim) const;

  /// The value of `dim`, or else of its usual_dim. Throws an unsupported error that names the
  /// config key, if the file does not give it.
  [[nodiscard]] int64_t need(Dim dim) const;

  [[nodiscard]] bool has(Trait trait) const { return traits.contains(trait); }
  [[nodiscard]] bool has_experts() const { return find(Dim::experts) && !has(Trait::no_experts); }

  /// For each kind of layer, the model as if all its layers were of that kind. Shapes within a
  /// layer come from these, since the most common values need not occur together.
  [[nodiscard]] std::vector<Model> by_kind() const;

  /// Throws an unsupported error that names the unread parts, if there are any.
  void need_every_part() const;

  /// The same for `other_attention`, and if there is no attention at all.
  void need_plain_attention() const;
};

/// A preset's name, a config.json, or a folder that holds one.
Model load_model(std::string_view name_or_path);

std::vector<std::string> preset_names();

}  // namespace warpgauge
