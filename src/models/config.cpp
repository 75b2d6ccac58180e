#include "models/config.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "models/model.hpp"

namespace warpgauge {
namespace {

/// As text they are valid JSON, harmless under a key that is not read, and refused as a size.
std::string quote_non_finite(std::string_view text) {
  constexpr std::array<std::string_view, 3> kWords{"Infinity", "-Infinity", "NaN"};
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    const auto starts = [&](std::string_view word) { return text.starts_with(word); };
    const auto* word = in_string ? kWords.end() : std::ranges::find_if(kWords, starts);
    if (word != kWords.end()) {
      strict += fmt::format("\"{}\"", *word);
      text.remove_prefix(word->size());
      continue;
    }
    if (text.front() == '"') in_string = !in_string;
    const std::string_view piece = text.substr(0, in_string && text.front() == '\\' ? 2 : 1);
    strict += piece;
    text.remove_prefix(piece.size());
  }
  return strict;
}

Error bad_value(const std::string& path, std::string_view wanted, const Json& value) {
  std::string found;
  if (value.is_string()) {
    found = "the text " + quote(value.get<std::string>());
  } else if (value.is_structured()) {
    found = value.is_array() ? "a list" : "an object";
  } else {
    found = dump_json(value);
  }
  return usage_error(fmt::format("key '{}' must be {}, not {}", path, wanted, found));
}

int64_t to_size(const Json& value, const std::string& path) {
  if (value.is_null() || value == false) return 0;
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number > kMaxDim) throw bad_value(path, fmt::format("at most {}", kMaxDim), value);
  if (number < 0 || number != std::floor(number)) {
    throw bad_value(path, "a positive whole number", value);
  }
  return static_cast<int64_t>(number);
}

void check_layer_count(const Json& list, const std::string& path) {
  if (std::ssize(list) <= kMaxLayers) return;
  throw usage_error(
      fmt::format("key '{}' lists more layers than the limit of {}", path, kMaxLayers));
}

}  // namespace

Config::Config(Node node, std::string prefix)
    : node_(std::move(node)),
      prefix_(std::move(prefix)),
      read_(std::make_shared<std::set<const Json*>>()) {}

Config Config::parse(std::string_view text) {
  if (trim(text).empty()) throw usage_error("the file is empty");
  // A quantised model's config may have a key for every tensor.
  Node document = std::make_shared<const Json>(parse_json(quote_non_finite(text), kMaxJsonValues));
  if (!document->is_object()) throw usage_error("a model's config must be a JSON object");
  return {std::move(document), ""};
}

Config Config::with_defaults(const Json& defaults) const {
  Config completed = *this;
  completed.defaults_ = &defaults;
  return completed;
}

const Json* Config::locate(std::string_view key) const {
  const std::vector<std::string> steps = split(key, ".");
  const bool is_default = defaults_ != nullptr && !node_->contains(steps.front());
  const Json* value = is_default ? defaults_ : node_.get();
  const Json* outermost = nullptr;
  for (const std::string& step : steps) {
    const auto found = value->find(step);
    if (found == value->end()) return nullptr;
    value = &*found;
    if (outermost == nullptr) outermost = value;
  }
  read_->insert(outermost);
  return value;
}

const Json* Config::find(std::string_view key) const {
  const Json* value = locate(key);
  return value == nullptr || value->is_null() ? nullptr : value;
}

const Json& Config::layer_list(std::string_view key) const {
  static const Json none = Json::array();
  const Json* list = find(key);
  if (list == nullptr) return none;
  if (!list->is_array()) throw bad_value(path_of(key), "a list", *list);
  check_layer_count(*list, path_of(key));
  return *list;
}

std::string_view Config::first_of(const std::vector<std::string_view>& keys) const {
  Config file = *this;
  file.defaults_ = nullptr;
  for (const Config& config : {file, *this}) {
    const auto found = std::ranges::find_if(keys, [&](auto key) { return config.has(key); });
    if (found != keys.end()) return *found;
  }
  return {};
}

bool Config::has_list(std::string_view key) const {
  const Json* value = find(key);
  return value != nullptr && value->is_array();
}

bool Config::has_null(std::string_view key) const {
  const Json* value = locate(key);
  return value != nullptr && value->is_null();
}

std::vector<int64_t> Config::sizes(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr || *value == false) return {};
  if (!value->is_array()) return {to_size(*value, path_of(key))};
  check_layer_count(*value, path_of(key));
  std::vector<int64_t> by_layer;
  for (const Json& entry : *value) {
    by_layer.push_back(to_size(entry, fmt::format("{}[{}]", path_of(key), by_layer.size())));
  }
  return by_layer;
}

int64_t Config::size(std::string_view key) const {
  const Json* value = find(key);
  return value == nullptr ? 0 : to_size(*value, path_of(key));
}

std::optional<double> Config::factor(std::string_view key, double largest) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  const double number = value->is_number() ? value->get<double>() : -1;
  if (number >= 0 && number <= largest) return number;
  throw bad_value(path_of(key), fmt::format("a number from 0 to {}", largest), *value);
}

std::optional<bool> Config::flag(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (value->is_boolean()) return value->get<bool>();
  throw bad_value(path_of(key), "true or false", *value);
}

std::optional<int64_t> Config::integer(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr || !value->is_number_integer()) return std::nullopt;
  return value->get<int64_t>();
}

std::vector<std::string> Config::names(std::string_view key) const {
  std::vector<std::string> by_layer;
  for (const Json& entry : layer_list(key)) {
    if (!entry.is_string())
      throw bad_value(fmt::format("{}[{}]", path_of(key), by_layer.size()), "text", entry);
    by_layer.push_back(entry.get<std::string>());
  }
  return by_layer;
}

std::string Config::text(std::string_view key) const {
  const Json* value = find(key);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

std::optional<Config> Config::object(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr || !value->is_object()) return std::nullopt;
  return Config(Node(node_, value), path_of(key) + ".");
}

std::vector<Config> Config::objects(std::string_view key) const {
  std::vector<Config> by_layer;
  for (const Json& entry : layer_list(key)) {
    const std::string path = fmt::format("{}[{}]", path_of(key), by_layer.size());
    if (!entry.is_object()) throw bad_value(path, "an object", entry);
    by_layer.push_back({Node(node_, &entry), path + "."});
  }
  return by_layer;
}

std::map<int64_t, Config> Config::objects_by_index(std::string_view key) const {
  const Json* table = find(key);
  if (table == nullptr) return {};
  if (!table->is_object()) throw bad_value(path_of(key), "an object", *table);
  check_layer_count(*table, path_of(key));
  std::map<int64_t, Config> by_layer;
  for (const auto& [name, entry] : table->items()) {
    uint16_t index = 0;
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data(), end, index);
    if (error != std::errc() || stop != end) {
      throw usage_error(fmt::format("key '{}' has {}, which is not the index of a layer",
                                    path_of(key), quote(name)));
    }
    const std::string path = fmt::format("{}.{}", path_of(key), index);
    if (!entry.is_object()) throw bad_value(path, "an object", entry);
    by_layer.insert({index, {Node(node_, &entry), path + "."}});
  }
  return by_layer;
}

std::vector<std::string> Config::defaults_used() const {
  std::vector<std::string> used;
  if (defaults_ == nullptr) return used;
  for (const auto& [key, value] : defaults_->items()) {
    if (read_->contains(&value)) used.push_back(key + " = " + dump_json(value));
  }
  return used;
}

std::vector<std::string> Config::unread_numbers() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : node_->items()) {
    const bool is_list = value.is_array() && !value.empty() && value.front().is_number();
    if ((is_list || (value.is_number() && value > 1)) && !read_->contains(&value))
      keys.push_back(key);
  }
  return keys;
}

std::string Config::path_of(std::string_view key) const { return prefix_ + std::string(key); }

}  // namespace warpgauge
