#include "core/json.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// Setting them takes time quadratic in their number.
constexpr size_t kMaxParams = 256;

/// Builds a document from the parser's events, and stops at the first that is past a limit. The
/// library's own builder searches an object for each new key and copies its members whenever it
/// grows, which can take minutes within the limits.
class Builder final : public Json::json_sax_t {
 public:
  Builder(std::string_view text, size_t max_keys) : text_(text), max_keys_(max_keys) {}

  Json document() { return std::move(values_.back()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }

  bool key(std::string& name) override {
    if (values_.size() - starts_.back() == max_keys_)
      throw usage_error(fmt::format("a JSON object has more keys than the limit of {}", max_keys_));
    keys_.push_back(name);
    return true;
  }

  bool end_array() override {
    const auto first = values_.end() - close();
    Json::array_t items(std::make_move_iterator(first), std::make_move_iterator(values_.end()));
    values_.erase(first, values_.end());
    return add(std::move(items));
  }

  /// A key that comes twice keeps its first place and its last value.
  bool end_object() override {
    const ptrdiff_t count = close();
    const auto keys = keys_.end() - count;
    const auto values = values_.end() - count;
    Json::object_t members;
    members.reserve(count);
    std::map<std::string_view, Json*> places;
    for (ptrdiff_t i = 0; i < count; ++i) {
      Json*& place = places[keys[i]];
      if (place == nullptr) place = &members.emplace_back(keys[i], nullptr).second;
      *place = std::move(values[i]);
    }
    keys_.erase(keys, keys_.end());
    values_.erase(values, values_.end());
    return add(std::move(members));
  }

  /// `position` counts the bytes read, the bad one included.
  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kLongestMessage = 160;
    const std::string_view before = text_.substr(0, position - 1);
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    if (cause.starts_with("parse error")) cause.remove_prefix(cause.find(": ") + 2);
    throw usage_error(fmt::format("not valid JSON: parse error at line {}, column {}: {}",
                                  std::ranges::count(before, '\n') + 1,
                                  position - (before.rfind('\n') + 1),
                                  printable(cause.substr(0, kLongestMessage))));
  }

 private:
  bool add(Json value) {
    if (++count_ > kMaxJsonValues) {
      throw usage_error(
          fmt::format("the JSON has more values than the limit of {}", kMaxJsonValues));
    }
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (starts_.size() == kMaxJsonDepth)
      throw usage_error(fmt::format("the JSON nests deeper than the limit of {}", kMaxJsonDepth));
    starts_.push_back(std::ssize(values_));
    return true;
  }

  /// Returns how many values the innermost array or object has.
  ptrdiff_t close() {
    const ptrdiff_t count = std::ssize(values_) - starts_.back();
    starts_.pop_back();
    return count;
  }

  std::string_view text_;
  size_t max_keys_;
  size_t count_ = 0;
  std::vector<Json> values_;  ///< Of all the arrays and objects that are open.
  std::vector<std::string> keys_;
  std::vector<ptrdiff_t> starts_;  ///< Where each of those begins in `values_`.
};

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

Json parse_json(std::string_view text, size_t max_keys) {
  // The parser takes a zero byte as the end, and would ignore all that follows.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw usage_error(
        fmt::format("not valid JSON: byte {} is zero, so this is not UTF-8 text", zero + 1));
  }
  Builder builder(text, max_keys);
  Json::sax_parse(text, &builder);
  return builder.document();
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
  if (json.size() > kMaxParams) {
    throw usage_error(fmt::format("it has more parameters than the limit of {}", kMaxParams));
  }
  Params params;
  for (const auto& [name, value] : json.items()) params.set(name, value_from_json(value));
  return params;
}

}  // namespace warpgauge
