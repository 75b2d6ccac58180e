#include "results/units.hpp"

#include <array>

namespace warpgauge::report {
namespace {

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

}  // namespace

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

bool is_size(std::string_view name) { return parse_name(name).unit.form == Form::size; }

bool has_stem_and_unit(std::string_view name) {
  const std::string_view stem = parse_name(name).stem;
  return !stem.empty() && stem != name;
}

}  // namespace warpgauge::report
