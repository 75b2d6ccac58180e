#include "report/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/language.hpp"

namespace warpgauge::report {
namespace {

enum class Form { count, number, size, time, percent };

struct Unit {
  std::string_view ending;  ///< Whole words of a name.
  std::string_view symbol;
  Form form = Form::number;
};

/// An ending comes before any that it ends in.
constexpr std::array kUnits{
    Unit{"bytes_per_clock_per_sm", "B/clock/SM"},
    Unit{"per_clock_per_sm", "/clock/SM"},
    Unit{"tokens_per_s", "tokens/s"},
    Unit{"gflops", "GFLOP/s"},
    Unit{"gops", "GOP/s"},
    Unit{"gbs", "GB/s"},
    Unit{"cycles", "cycles"},
    Unit{"ns", "ns"},
    Unit{"ms", "ms"},
    Unit{"mhz", "MHz"},
    Unit{"w", "W"},
    Unit{"j", "J"},
    Unit{"c", "°C"},
    Unit{"bits", "bits", Form::count},
    Unit{"words", "words", Form::count},
    Unit{"bytes", "", Form::size},
    Unit{"us", "", Form::time},
    Unit{"percent", "", Form::percent},
};

struct Quantity {
  std::string_view stem;
  Unit unit;
};

Quantity parse_name(std::string_view name) {
  if (name.starts_with("percent_of_")) return {name, {.form = Form::percent}};
  for (const Unit& unit : kUnits) {
    if (!name.ends_with(unit.ending)) continue;
    const std::string_view stem = name.substr(0, name.size() - unit.ending.size());
    if (stem.empty()) return {stem, unit};
    if (stem.ends_with('_')) return {stem.substr(0, stem.size() - 1), unit};
  }
  return {name, {.form = Form::count}};
}

std::string format_figure(Form form, double value) {
  switch (form) {
    case Form::count:
      return value == std::round(value) ? format_brief(value) : format_number(value);
    case Form::size: return format_binary_size(value);
    case Form::time: return time_cell(value).text;
    case Form::percent: return percent_cell(value).text;
    case Form::number: break;
  }
  return format_number(value);
}

}  // namespace

std::string in_words(std::string_view name) {
  if (const auto translation = find_name(name)) return std::string(*translation);
  constexpr std::array<std::string_view, 11> kSpellings{"SM",  "SMs", "L1",  "L2",   "DRAM", "PCIe",
                                                        "TLB", "ECC", "GPC", "GPCs", "GPU"};
  std::vector<std::string> words = split(name, "_");
  for (std::string& word : words) {
    const auto* spelling = std::ranges::find(kSpellings, word, to_lower);
    if (spelling != kSpellings.end()) word = *spelling;
  }
  return join(words, " ");
}

bool is_size(std::string_view name) { return parse_name(name).unit.form == Form::size; }

bool has_stem_and_unit(std::string_view name) {
  const std::string_view stem = parse_name(name).stem;
  return !stem.empty() && stem != name;
}

std::string quantity_name(std::string_view name) {
  const std::string_view stem = parse_name(name).stem;
  return in_words(stem.empty() ? name : stem);
}

std::string quantity_title(std::string_view name) {
  const auto [stem, unit] = parse_name(name);
  if (unit.symbol.empty()) return quantity_name(name);
  if (!stem.empty()) return tr("{} ({})", in_words(stem), tr(unit.symbol));
  return unit.symbol.starts_with('/') ? quantity_name(name) : tr(unit.symbol);
}

Cell quantity_cell(std::string_view name, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return {};
  return {format_figure(parse_name(name).unit.form, *value), value};
}

std::string format_quantity(std::string_view name, double value) {
  const Unit unit = parse_name(name).unit;
  const std::string figure = format_figure(unit.form, value);
  return unit.symbol.empty() ? figure : fmt::format("{} {}", figure, tr(unit.symbol));
}

Cell metric_cell(std::string_view name, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return {};
  return {format_quantity(name, *value), value};
}

std::string format_parameter(std::string_view name, const Value& value) {
  const auto* whole = std::get_if<int64_t>(&value);
  if (whole == nullptr || !is_size(name)) return to_string(value);
  return format_binary_size(static_cast<double>(*whole));
}

}  // namespace warpgauge::report
