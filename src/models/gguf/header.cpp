// Look-ups in a header that has been read.

#include "models/gguf/header.hpp"

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/model.hpp"

namespace warpgauge::gguf {
namespace {

Error bad_value(std::string_view key, const Value& value, const std::string& cause) {
  return usage_error(place("key", key, value.offset) + ": " + cause);
}

}  // namespace

std::string place(std::string_view kind, std::string_view name, int64_t offset) {
  return fmt::format("{} {} at byte {}", kind, quote(name), offset);
}

std::vector<int64_t> Header::sizes(std::string_view key) const {
  const auto found = keys.find(key);
  if (found == keys.end()) return {};
  const Value& value = found->second;
  if (!value.is_whole) {
    throw bad_value(key, value, "it must be a whole number, but its type is " + value.type);
  }
  if (value.length > kMaxLayers) {
    throw bad_value(key, value,
                    fmt::format("{} layers are over the limit of {}", value.length, kMaxLayers));
  }
  for (const int64_t number : value.numbers) {
    if (number < 0) throw bad_value(key, value, fmt::format("it cannot be negative ({})", number));
    if (number > kMaxDim) {
      throw bad_value(key, value, fmt::format("it is over the limit of {}", kMaxDim));
    }
  }
  return value.numbers;
}

int64_t Header::size(std::string_view key) const {
  const std::vector<int64_t> numbers = sizes(key);
  if (numbers.size() > 1) {
    throw bad_value(key, keys.find(key)->second, "it must be one number, not an array");
  }
  return numbers.empty() ? 0 : numbers.front();
}

std::string Header::text(std::string_view key) const {
  const auto found = keys.find(key);
  if (found == keys.end()) return {};
  const Value& value = found->second;
  if (value.type != "string") {
    throw bad_value(key, value, "it must be a string, but its type is " + value.type);
  }
  return value.text;
}

const Tensor* Header::tensor(std::string_view name) const {
  const auto found = tensors.find(name);
  return found == tensors.end() ? nullptr : &found->second;
}

}  // namespace warpgauge::gguf
