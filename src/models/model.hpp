#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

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
};

/// Every Dim, in the order in which they are shown.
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

/// So that the product of any two dimensions fits in 64 bits.
constexpr int64_t kMaxDim = (int64_t{1} << 31) - 1;
constexpr int64_t kMaxLayers = 10'000;

/// As in `model --json`: "kv_heads".
std::string to_string(Dim dim);

/// The matrices that a token passes through: seven in each layer, and then the head.
enum class Matrix { q, k, v, o, gate, up, down, head };

/// Where the dimensions alone would give matrices that the model does not have.
enum class Trait {
  latent_attention,  ///< Queries, keys and values pass through narrower matrices.
  unused_ffn,        ///< The file gives ffn, but every layer has experts.
  unlike_layers,     ///< A size varies by layer, or some layers are of another kind.
};

/// The dimensions of a transformer's text model, as far as its file gives them.
struct Model {
  std::string name;
  std::map<Dim, int64_t> dims;     ///< Each is from 1 to kMaxDim.
  std::vector<std::string> notes;  ///< Everything that was derived, or varies by layer.
  std::set<Trait> traits;
  /// From a GGUF file: ggml's name for the type of a matrix ("q4_k", "f16"), in each layer in
  /// order. The head has one. A matrix that some layer lacks is absent.
  std::map<Matrix, std::vector<std::string>> matrix_types;

  [[nodiscard]] std::optional<int64_t> find(Dim dim) const;

  /// Throws an unsupported error that names the config key, if the file does not give it.
  [[nodiscard]] int64_t need(Dim dim) const;

  /// False if every layer has experts.
  [[nodiscard]] bool has_dense_layers() const;

  /// Throws an unsupported error unless the heads give the shapes of q, k, v and o.
  void need_plain_attention() const;
};

/// A preset's name, a config.json, or a folder that holds one.
Model load_model(std::string_view name_or_path);

std::vector<std::string> preset_names();

}  // namespace warpgauge
