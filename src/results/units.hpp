#pragma once

// The name of a metric or a parameter ends in its unit.

#include <string_view>

namespace warpgauge::report {

enum class Form { count, number, size, time, percent };

struct Unit {
  std::string_view ending;  ///< Whole words of a name.
  std::string_view symbol;
  Form form = Form::number;
};

struct Quantity {
  std::string_view stem;
  Unit unit;
};

/// The stem points into `name`.
Quantity parse_name(std::string_view name);

bool is_size(std::string_view name);

/// As latency_cycles has, and neither sms nor gflops.
bool has_stem_and_unit(std::string_view name);

}  // namespace warpgauge::report
