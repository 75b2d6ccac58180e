#include "core/json.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// An object keeps its keys in a list, so reading one takes time quadratic in their number.
constexpr int kMaxKeys = 10'000;

/// Refuses what would be slow to build, in one pass over the text.
void check_limits(std::string_view text) {
  std::vector<int> keys_by_depth{0};
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '[' || c == '{') {
      if (keys_by_depth.size() > kMaxJsonDepth) {
        throw usage_error(fmt::format("the JSON nests deeper than the limit of {}", kMaxJsonDepth));
      }
      keys_by_depth.push_back(0);
    } else if ((c == ']' || c == '}') && keys_by_depth.size() > 1) {
      keys_by_depth.pop_back();
    } else if (c == ':' && ++keys_by_depth.back() > kMaxKeys) {
      throw usage_error(fmt::format("a JSON object has more keys than the limit of {}", kMaxKeys));
    }
  }
}

Value value_from_json(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array() && std::ranges::all_of(json, &Json::is_number_integer)) {
    return json.get<Shape>();
  }
  // A kind of value that a later release may write still tells cases apart as text.
  return dump_json(json);
}

}  // namespace

Json parse_json(std::string_view text) {
  // The parser takes a zero byte as the end, and would ignore all that follows.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw usage_error(
        fmt::format("not valid JSON: byte {} is zero, so this is not UTF-8 text", zero + 1));
  }
  check_limits(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    constexpr size_t kLongestMessage = 200;
    const std::string_view message = error.what();
    const size_t after_tag = message.find("] ") + 2;
    throw usage_error("not valid JSON: " + printable(message.substr(after_tag, kLongestMessage)));
  }
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json to_json(const Value& value) {
  return std::visit([](const auto& typed) { return Json(typed); }, value);
}

Json to_json(const Params& params) {
  Json json = Json::object();
  for (const auto& [name, value] : params) json[name] = to_json(value);
  return json;
}

Params params_from_json(const Json& json) {
  if (!json.is_object()) throw usage_error("parameters must be a JSON object");
  Params params;
  for (const auto& [name, value] : json.items()) params.set(name, value_from_json(value));
  return params;
}

}  // namespace warpgauge
