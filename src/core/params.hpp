#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"

namespace warpgauge {

using Value = std::variant<bool, int64_t, double, std::string, Shape>;

/// As it is written on the command line: "on", "50", "1e-06", "fp16", "16x4096".
std::string to_string(const Value& value);

/// Reads `text` as a value of the same kind as `example`.
Value parse_like(const Value& example, std::string_view text);

/// Named values, in the order in which they were first set.
class Params {
 public:
  using Entry = std::pair<std::string, Value>;

  Params() = default;
  Params(std::initializer_list<Entry> entries);

  void set(std::string_view name, Value value);
  void update(const Params& other);

  /// Null if absent.
  [[nodiscard]] const Value* find(std::string_view name) const;

  /// Each throws a usage error if the value is absent or of another kind.
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] const Shape& shape(std::string_view name = "shape") const;
  [[nodiscard]] DType dtype() const;

  /// Equal for equal values, whatever their order.
  [[nodiscard]] std::string key() const;

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Params& other) const { return key() == other.key(); }

 private:
  std::vector<Entry> entries_;
};

/// "fp16 16x4096 k=50": the type and the shape bare, the rest by name.
std::string to_string(const Params& params);

}  // namespace warpgauge
