#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/model.hpp"

namespace warpgauge {

class Config;

/// A model while it is being read. It knows where each dimension came from, and has no way to
/// derive one without a note.
class Draft {
 public:
  /// 0 if it is not known.
  [[nodiscard]] int64_t operator[](Dim dim) const;

  /// The same in one layer. 0 there means that the layer lacks the part.
  [[nodiscard]] int64_t in_layer(Dim dim, size_t layer) const;

  /// Its value in each layer, or its one value if it does not vary.
  [[nodiscard]] std::vector<int64_t> by_layer(Dim dim) const;

  /// The key that gave `dim`, or the rule.
  [[nodiscard]] const std::string& source(Dim dim) const { return sources_.at(dim); }

  /// Sets `dim` from the first of `keys` that gives it, and notes any other that disagrees.
  void read(Dim dim, const Config& config, const std::vector<std::string_view>& keys);

  /// The same for one key's value, or its value in each layer.
  void read_sizes(Dim dim, const std::vector<int64_t>& by_layer, const std::string& key);

  /// Sets `dim` from the most common of values that outrank the keys, such as the sizes of tensors.
  /// It notes a key that disagrees. Zeros leave `dim` as it is.
  void correct(Dim dim, const std::vector<int64_t>& by_layer, const std::string& source);

  /// Sets `dim`, and notes "DIM is RULE". A value of 0 leaves it as it is.
  void derive(Dim dim, int64_t value, const std::string& rule);

  /// As `derive`, from the most common value. A layer that lacks the part has 0.
  void derive_by_layer(Dim dim, const std::vector<int64_t>& by_layer, const std::string& rule);

  /// Changes `dim` in the layers for which `changed` is not 0, with a note if that is a change.
  void change_layers(Dim dim, const std::vector<int64_t>& changed, const std::string& rule);

  void forget(Dim dim);
  void note(std::string text);
  void mark(Trait trait) { model_.traits.insert(trait); }
  void unmark(Trait trait) { model_.traits.erase(trait); }
  void mark_layers(Trait trait, const std::vector<bool>& by_layer);
  void leave_unread(std::string part) { model_.unread.insert(std::move(part)); }

  /// Adds `kind` with the layer's heads, unless it has a `difference` or the layer's traits give
  /// one.
  void add_attention(size_t index, AttentionKind kind, const std::string& difference);
  void add_other_attention(std::string what) { model_.other_attention.insert(std::move(what)); }

  Decoder& decoder() { return model_.decoder; }

  /// So far, and without its kinds of layers.
  [[nodiscard]] const Model& model() const { return model_; }

  [[nodiscard]] LayerKind layer(size_t index) const;

  /// Throws a usage error if a part is larger than its whole, such as more kv_heads than heads.
  [[nodiscard]] Model finish() const;

 private:
  void set(Dim dim, int64_t value, const std::string& source);
  void keep_layers(Dim dim, const std::vector<int64_t>& by_layer);
  void check_parts(const std::map<Dim, int64_t>& dims) const;

  Model model_;
  std::map<Dim, std::string> sources_;
  std::map<Dim, std::vector<int64_t>> varying_dims_;
  std::map<Trait, std::vector<bool>> varying_traits_;
};

}  // namespace warpgauge
