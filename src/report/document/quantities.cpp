#include "report/document/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {
namespace {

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

std::string format_rate(std::string_view name, double value) {
  if (value < 1e3 || (name != metric::kFlops && name != metric::kOps))
    return format_quantity(name, value);
  return format_number(value / 1e3) + (name == metric::kOps ? " TOP/s" : " TFLOP/s");
}

std::string format_parameter(std::string_view name, const Value& value) {
  const auto* whole = std::get_if<int64_t>(&value);
  if (whole == nullptr || !is_size(name)) return to_string(value);
  return format_binary_size(static_cast<double>(*whole));
}

}  // namespace warpgauge::report
