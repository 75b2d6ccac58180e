#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

/// One object of a config.json, with checked access to its values.
///
/// A dot in a key steps into an object. A key that is null counts as absent, as it does in Python.
/// A value of the wrong kind is a usage error that names the key.
class Config {
 public:
  /// Takes the bare Infinity and NaN that Python writes, and is otherwise strict JSON.
  static Config parse(std::string_view text);

  /// This object, with the values of `defaults` for the keys that it lacks. A key that is null
  /// keeps its default out. `defaults` must outlive it.
  [[nodiscard]] Config with_defaults(const nlohmann::ordered_json& defaults) const;

  /// The first of `keys` that the file gives, or else that has a default. Empty if there is none.
  [[nodiscard]] std::string_view first_of(const std::vector<std::string_view>& keys) const;

  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
  [[nodiscard]] bool has_list(std::string_view key) const;
  [[nodiscard]] bool has_null(std::string_view key) const;

  /// One whole number from 0 to kMaxDim, or one for each layer. Absent and false give none, and a
  /// layer whose entry is null gives 0.
  [[nodiscard]] std::vector<int64_t> sizes(std::string_view key) const;

  /// As `sizes`, where a list makes no sense. Absent gives 0.
  [[nodiscard]] int64_t size(std::string_view key) const;

  /// A number from 0 to `largest`.
  [[nodiscard]] std::optional<double> factor(std::string_view key, double largest) const;

  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;

  /// Nothing unless the key holds a whole number. It is for keys whose kind differs by family.
  [[nodiscard]] std::optional<int64_t> integer(std::string_view key) const;

  /// A list with a name for each layer.
  [[nodiscard]] std::vector<std::string> names(std::string_view key) const;

  /// Empty unless the key holds text.
  [[nodiscard]] std::string text(std::string_view key) const;

  /// Nothing unless the key holds an object.
  [[nodiscard]] std::optional<Config> object(std::string_view key) const;

  /// A list with an object for each layer.
  [[nodiscard]] std::vector<Config> objects(std::string_view key) const;

  /// An object whose keys are the indices of layers, each with an object.
  [[nodiscard]] std::map<int64_t, Config> objects_by_index(std::string_view key) const;

  /// Each default that has been read, as "head_dim = 128".
  [[nodiscard]] std::vector<std::string> defaults_used() const;

  /// The keys that hold a number above 1, or a list of numbers, and have not been read.
  [[nodiscard]] std::vector<std::string> unread_numbers() const;

  /// The key from the top of the file: "text_config.hidden_size".
  [[nodiscard]] std::string path_of(std::string_view key) const;

 private:
  /// Shares the ownership of the whole document.
  using Node = std::shared_ptr<const nlohmann::ordered_json>;

  Config(Node node, std::string prefix);

  /// Null if absent. Unlike `find`, it takes a JSON null as a value.
  [[nodiscard]] const nlohmann::ordered_json* locate(std::string_view key) const;

  /// The list under `key`, which is empty if it is absent.
  [[nodiscard]] const nlohmann::ordered_json& layer_list(std::string_view key) const;

  /// Null if absent, or a JSON null.
  [[nodiscard]] const nlohmann::ordered_json* find(std::string_view key) const;

  Node node_;
  std::string prefix_;
  const nlohmann::ordered_json* defaults_ = nullptr;
  /// The values whose keys have been looked up, here and in the defaults. Copies share it.
  std::shared_ptr<std::set<const nlohmann::ordered_json*>> read_;
};

}  // namespace warpgauge
