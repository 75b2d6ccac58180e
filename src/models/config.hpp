#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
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

  /// One whole number from 0 to kMaxDim, or one for each layer. Absent and false give none, and a
  /// layer whose entry is null gives 0.
  [[nodiscard]] std::vector<int64_t> sizes(std::string_view key) const;

  /// As `sizes`, where a list makes no sense. Absent gives 0.
  [[nodiscard]] int64_t size(std::string_view key) const;

  /// A number from 0 to `largest`.
  [[nodiscard]] std::optional<double> factor(std::string_view key, double largest) const;

  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;

  /// Empty unless the key holds text.
  [[nodiscard]] std::string text(std::string_view key) const;

  /// Nothing unless the key holds an object.
  [[nodiscard]] std::optional<Config> object(std::string_view key) const;

  /// A list with an object for each layer.
  [[nodiscard]] std::vector<Config> objects(std::string_view key) const;

  /// The key from the top of the file: "text_config.hidden_size".
  [[nodiscard]] std::string path_of(std::string_view key) const;

 private:
  /// Shares the ownership of the whole document.
  using Node = std::shared_ptr<const nlohmann::ordered_json>;

  Config(Node node, std::string prefix);

  /// Null if absent.
  [[nodiscard]] const nlohmann::ordered_json* find(std::string_view key) const;

  Node node_;
  std::string prefix_;
};

}  // namespace warpgauge
