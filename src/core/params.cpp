#include "core/params.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

template <class T>
const T& get(const Params& params, std::string_view name, std::string_view kind) {
  const Value* value = params.find(name);
  if (value == nullptr) throw usage_error(fmt::format("the parameter {} is missing", quote(name)));
  if (const T* typed = std::get_if<T>(value)) return *typed;
  throw usage_error(fmt::format("the parameter {} must be {}", quote(name), kind));
}

}  // namespace

std::string to_string(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "on" : "off";
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  if (const auto* shape = std::get_if<Shape>(&value)) return to_string(*shape);
  return std::get<std::string>(value);
}

Value parse_like(const Value& example, std::string_view text) {
  if (std::holds_alternative<bool>(example)) return parse_switch(text);
  if (std::holds_alternative<int64_t>(example)) return parse_integer(text);
  if (std::holds_alternative<double>(example)) return parse_real(text);
  if (std::holds_alternative<std::string>(example)) return to_lower(trim(text));
  const std::vector<Shape> shapes = parse_shapes(text);
  if (shapes.size() > 1) throw usage_error(quote(text) + " is a range; give one shape");
  return shapes.front();
}

Params::Params(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

void Params::set(std::string_view name, Value value) {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  if (entry == entries_.end()) {
    entries_.emplace_back(name, std::move(value));
  } else {
    entry->second = std::move(value);
  }
}

void Params::update(const Params& other) {
  for (const auto& [name, value] : other) set(name, value);
}

const Value* Params::find(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  return entry == entries_.end() ? nullptr : &entry->second;
}

bool Params::flag(std::string_view name) const { return get<bool>(*this, name, "on or off"); }

int64_t Params::integer(std::string_view name) const {
  return get<int64_t>(*this, name, "a whole number");
}

double Params::real(std::string_view name) const {
  if (const auto* whole = std::get_if<int64_t>(find(name))) return static_cast<double>(*whole);
  return get<double>(*this, name, "a number");
}

const std::string& Params::text(std::string_view name) const {
  return get<std::string>(*this, name, "text");
}

const Shape& Params::shape(std::string_view name) const {
  return get<Shape>(*this, name, "a list of whole numbers");
}

DType Params::dtype() const { return parse_dtype(text("dtype")); }

std::string Params::key() const {
  std::vector<std::string> parts;
  parts.reserve(entries_.size());
  for (const auto& [name, value] : entries_) parts.push_back(name + "=" + to_string(value));
  std::ranges::sort(parts);
  return join(parts, "\n");
}

std::string to_string(const Params& params) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : params) {
    const bool bare = name == "dtype" || name == "shape";
    parts.push_back(bare ? to_string(value) : name + "=" + to_string(value));
  }
  return join(parts, " ");
}

}  // namespace warpgauge
