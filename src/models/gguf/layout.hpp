#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/gguf/header.hpp"

namespace warpgauge::gguf {

/// A header as llama.cpp lays a model out in it: keys under the architecture's name, and each
/// layer's tensors under "blk.N".
class Layout {
 public:
  /// Throws a usage error if there is no architecture, or there are too many layers.
  explicit Layout(const Header& header);

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const std::string& architecture() const { return architecture_; }

  /// "llama.block_count" for "block_count".
  [[nodiscard]] std::string key(std::string_view name) const;
  [[nodiscard]] std::vector<int64_t> sizes(std::string_view name) const;
  [[nodiscard]] int64_t size(std::string_view name) const;

  /// The count of layers that the tensors' names show, without any that only draft tokens.
  [[nodiscard]] int64_t layers() const { return layers_; }
  [[nodiscard]] int64_t drafting_layers() const { return drafting_layers_; }

  /// "blk.LAYER.NAME.weight", or null. Throws a usage error unless each size is a valid dimension.
  [[nodiscard]] const Tensor* weight(int64_t layer, std::string_view name) const;

  /// The same for "NAME.weight".
  [[nodiscard]] const Tensor* weight(std::string_view name) const;

  /// A layer's q, k and v in one tensor, or null.
  [[nodiscard]] const Tensor* fused_qkv(int64_t layer) const;

  /// Whether any layer has this weight.
  [[nodiscard]] bool has(std::string_view name) const;

  /// One size of a weight in each layer, with 0 for a layer that lacks it.
  [[nodiscard]] std::vector<int64_t> sizes_of(std::string_view name, size_t axis) const;

 private:
  const Header& header_;
  std::string architecture_;
  int64_t layers_ = 0;
  int64_t drafting_layers_ = 0;
};

}  // namespace warpgauge::gguf
