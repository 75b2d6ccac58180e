#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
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

  void forget(Dim dim) { model_.dims.erase(dim); }
  void note(std::string text);
  void mark(Trait trait) { model_.traits.insert(trait); }

  /// Throws a usage error if a part is larger than its whole, such as more kv_heads than heads.
  void check_parts() const;

  [[nodiscard]] const Model& model() const { return model_; }

 private:
  void set(Dim dim, int64_t value, const std::string& source);

  Model model_;
  std::map<Dim, std::string> sources_;
};

}  // namespace warpgauge
