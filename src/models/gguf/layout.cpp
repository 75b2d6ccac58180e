#include "models/gguf/layout.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/format.hpp"
#include "models/model.hpp"

namespace warpgauge::gguf {
namespace {

int64_t count_layers(const Header& header) {
  constexpr std::string_view kPrefix = "blk.";
  int64_t layers = 0;
  for (const auto& [name, tensor] : header.tensors) {
    if (!name.starts_with(kPrefix)) continue;
    uint64_t index = 0;
    const std::errc error =
        std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), index).ec;
    if (error == std::errc::invalid_argument) continue;
    if (error != std::errc() || index >= kMaxLayers) {
      throw usage_error(fmt::format("{}: it is past the limit of {} layers",
                                    place("tensor", name, tensor.offset), kMaxLayers));
    }
    layers = std::max(layers, static_cast<int64_t>(index) + 1);
  }
  return layers;
}

}  // namespace

Layout::Layout(const Header& header)
    : header_(header),
      architecture_(header.text("general.architecture")),
      layers_(count_layers(header)) {
  if (architecture_.empty()) {
    throw usage_error("this is not a model: general.architecture names no architecture");
  }
  for (; layers_ > 1 && weight(layers_ - 1, "nextn.eh_proj"); --layers_) ++drafting_layers_;
}

std::string Layout::key(std::string_view name) const {
  return fmt::format("{}.{}", architecture_, name);
}

std::vector<int64_t> Layout::sizes(std::string_view name) const { return header_.sizes(key(name)); }

int64_t Layout::size(std::string_view name) const { return header_.size(key(name)); }

const Tensor* Layout::weight(std::string_view name) const {
  const std::string full_name = fmt::format("{}.weight", name);
  const Tensor* tensor = header_.tensor(full_name);
  if (!tensor) return nullptr;
  for (const int64_t size : tensor->sizes) {
    if (size >= 1 && size <= kMaxDim) continue;
    throw usage_error(fmt::format("{}: each size must be from 1 to {}, not {}",
                                  place("tensor", full_name, tensor->offset), kMaxDim, size));
  }
  return tensor;
}

const Tensor* Layout::weight(int64_t layer, std::string_view name) const {
  return weight(fmt::format("blk.{}.{}", layer, name));
}

const Tensor* Layout::fused_qkv(int64_t layer) const {
  // Linear-attention layers use the name too, for sizes of their own. They end in ssm_out.
  if (weight(layer, "ssm_out") && !weight(layer, "attn_output")) return nullptr;
  return weight(layer, "attn_qkv");
}

bool Layout::has(std::string_view name) const {
  return std::ranges::any_of(sizes_of(name, 0), [](int64_t size) { return size > 0; });
}

std::vector<int64_t> Layout::sizes_of(std::string_view name, size_t axis) const {
  std::vector<int64_t> by_layer;
  for (int64_t layer = 0; layer < layers_; ++layer) {
    const Tensor* tensor = weight(layer, name);
    by_layer.push_back(tensor ? tensor->sizes.at(axis) : 0);
  }
  return by_layer;
}

}  // namespace warpgauge::gguf
